// The published versions: who changed what, and the way back.

import * as format from "../format";
import { useDesk, useLoad } from "../load";
import { Badge, Card, Empty, More, Progress, Title } from "../parts";
import { to } from "../routes";
import { differences, zoneOf } from "./book";
import { Changes } from "./changes";
import { callCatalog, loadVersion, type Published, useEditor, warningsOf } from "./editor";
import { PublishForm } from "./publish";
import { showTime } from "./zone";

interface Publication {
  version: number;
  publishedAt: string;
  by: string;
  reason: string;
  summary: string;
}

export function HistoryPage({ published }: { published: string | null }) {
  const { session, operator, revision } = useDesk();
  const { base } = useEditor();
  async function older(version?: number): Promise<Publication[]> {
    type History = { versions: Publication[]; emails: Record<string, string> };
    const { versions, emails } = await callCatalog<History>(session, { action: "history", version });
    return versions.map((v) => ({ ...v, by: Object.hasOwn(emails, v.by) ? `${emails[v.by]}` : v.by }));
  }
  const loading = useLoad(() => older(), `${revision} ${base.version}`);
  const versions = loading.value ?? [];
  const oldest = versions.at(-1)?.version ?? 1;
  const more = () => loading.busy || loading.run(async () => [...versions, ...(await older(oldest - 1))]);
  const wayBack = (version: number) =>
    version === versions[0]?.version ? (
      <Badge tone="good">In force</Badge>
    ) : (
      operator.mayPublish && <a href={to.catalog("restore", String(version))}>Go back to version {version}…</a>
    );

  return (
    <>
      <Title name="History" />
      {published && Number(published) === base.version && (
        <p class="note good" role="status">
          Version {base.version} is in force. Players see it within a minute.
        </p>
      )}
      <div class="card">
        <Progress of={loading} what="the history" />
        {loading.value?.length === 0 && (
          <Empty>Nothing has been published, so the deployed file's catalog is in force.</Empty>
        )}
        <ul class="rows">
          {versions.map(({ version, publishedAt, by, reason, summary }) => (
            <li key={version}>
              <time dateTime={publishedAt}>{showTime(Date.parse(publishedAt), zoneOf(base.book))}</time>
              <div>
                <a href={to.catalog("history", String(version))}>Version {version}</a> by <bdi>{by}</bdi>
                {reason && <p dir="auto">{reason}</p>}
                <small>{format.capitalize(summary)}</small>
              </div>
              <span class="amount">{wayBack(version)}</span>
            </li>
          ))}
          {versions.length > 0 && oldest === 1 && (
            <li>
              <span />
              <div>Version 0 is the deployed file's catalog.</div>
              <span class="amount">{wayBack(0)}</span>
            </li>
          )}
        </ul>
        <More shown={versions.length} busy={loading.busy} more={oldest > 1 ? more : undefined} />
      </div>
    </>
  );
}

export function VersionPage({ version }: { version: number }) {
  const { session } = useDesk();
  const loading = useLoad(async () => {
    const [after, before] = await Promise.all([loadVersion(session, version), loadVersion(session, version - 1)]);
    return { book: after.book, changes: differences(before.book, after.book) };
  }, version);
  return (
    <>
      <Title name={`Version ${version}`} />
      <Progress of={loading} what="the version" />
      {loading.value && (
        <Card
          title={version > 1 ? `Changes from version ${version - 1}` : "Changes from the file that is deployed now"}
        >
          <Changes {...loading.value} />
        </Card>
      )}
    </>
  );
}

export function RestorePage({ version }: { version: number }) {
  const { session } = useDesk();
  const { base, reload } = useEditor();
  const loading = useLoad(async () => {
    const [{ book }, dryRun] = await Promise.all([
      loadVersion(session, version),
      callCatalog<Published>(session, { version, dryRun: true }),
    ]);
    if (dryRun.version !== base.version) void reload(); // a colleague has published
    return { book, from: base.version, changes: differences(base.book, book), dryRun };
  }, base.version);
  const plan = loading.value;
  return (
    <>
      <Title name={`Go back to version ${version}`} />
      <p class="soft">This publishes it again as a new version. It undoes nothing that players have bought or spent.</p>
      <Progress of={loading} what="the changes" />
      {plan && (
        <>
          <Card title={`Changes from version ${plan.from}`}>
            <Changes changes={plan.changes} book={plan.book} />
          </Card>
          <PublishForm
            label={`Go back to version ${version}`}
            reason={`Back to version ${version}`}
            warnings={
              plan.from === base.version && plan.dryRun.version === base.version ? warningsOf(plan.dryRun) : undefined
            }
            request={() => ({ version })}
          />
        </>
      )}
    </>
  );
}
