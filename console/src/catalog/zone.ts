// Times in the catalog's time zone, whatever the browser's is.

const day = 86_400_000;
const formats = new Map<string, Intl.DateTimeFormat>();

export function isZone(zone: string): boolean {
  try {
    return offset(0, zone) !== undefined;
  } catch {
    return false;
  }
}

/** The zone's offset from UTC at a moment, such as +09:00. */
function offset(at: number, zone: string): string {
  const format = formats.get(zone) ?? new Intl.DateTimeFormat("en-US", { timeZone: zone, timeZoneName: "longOffset" });
  formats.set(zone, format);
  return /[+-]\d\d:\d\d/.exec(format.format(at))?.[0] ?? "+00:00";
}

/** What the zone's clocks show at a moment, as in 2027-02-01T09:00:00. */
export function wallTime(at: number, zone: string): string {
  const ahead = -Date.parse(`1970-01-01T00:00${offset(at, zone)}`);
  return new Date(at + ahead).toISOString().slice(0, 19);
}

export const withOffset = (at: number, zone: string) => wallTime(at, zone) + offset(at, zone);

/** When the zone's clocks first show a time. It is undefined if they skip it. */
export function instant(wall: string, zone: string): number | undefined {
  const near = Date.parse(`${wall}Z`);
  if (Number.isNaN(near)) return undefined;
  return [near - day, near + day]
    .map((side) => Date.parse(wall + offset(side, zone)))
    .find((at) => wallTime(at, zone).startsWith(wall));
}

const dates = new Intl.DateTimeFormat("en-GB", {
  weekday: "short",
  day: "numeric",
  month: "short",
  year: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  timeZone: "UTC",
});

export const showTime = (at: number, zone: string) => dates.format(Date.parse(`${wallTime(at, zone)}Z`));
