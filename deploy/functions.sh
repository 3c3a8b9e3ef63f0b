# Deploys the functions and what triggers them. Sourced by deploy.sh.
# shellcheck shell=bash disable=SC2154

play_topic=coinledger-play

survey_functions() {
  local everywhere
  # A label can't hold parentheses, and a database's name can't hold an underscore.
  database_label=$database
  if [ "$database" = '(default)' ]; then database_label=_default; fi
  deployed=$(cloud functions list --regions="$region" --format='value(name.basename(),labels.managed-by)')
  each_function check_name
  # Every region counts, since the region and the database may have been changed together.
  everywhere=$(cloud functions list --format='value(name,labels.managed-by,labels.coinledger-database)')
  check_one_database "$everywhere"
}

check_name() {
  if chosen "$1" && [ -n "$(field 1 "$1" "$deployed")" ] && [ "$(field 2 "$1" "$deployed")" != coinledger ]; then
    die "$project already has a function $1 in $region that coinledger didn't create." \
      "Remove it, or choose another region in $config."
  fi
}

check_one_database() {
  local other
  other=$(awk -F '\t' -v ours="$database_label" '$2 == "coinledger" && $3 != ours { print $1 " uses database " $3; exit }' <<<"$1")
  [ -n "$other" ] || return 0
  [ -z "$only" ] || die "$other, not $database; all the functions must use one database, so leave out --only"
  $adopt || die "$other, not $database. In another database, balances are gone and receipts can be credited again." \
    "If the data has been moved there, pass --adopt-database, and delete the functions left in other regions."
}

deploy_function() {
  local name=$1 trigger=$2 runs_as=$3 seconds=$4 schedule=${6-} instances=10 flags
  local labels=managed-by=coinledger,coinledger-database=$database_label
  local keys=COINLEDGER_LOG_KEY=$log_secret:$log_version
  chosen "$name" || return 0
  step "Function $name"
  if [ "$runs_as" = stores ] && sells appStore; then keys=$keys,COINLEDGER_APPLE_KEY=$apple_secret:$apple_version; fi

  case $trigger in
    callable) flags=(--trigger-http --allow-unauthenticated) labels=$labels,deployment-callable=true ;;
    webhook) flags=(--trigger-http --allow-unauthenticated) ;;
    private) flags=(--trigger-http --no-allow-unauthenticated) ;;
    schedule) flags=(--trigger-http --no-allow-unauthenticated) instances=1 ;;
    topic)
      flags=(--trigger-topic="$play_topic" --retry --trigger-service-account="$(account invoker)" --no-allow-unauthenticated)
      open_topic
      ;;
    *) die "$name has the unknown trigger $trigger" ;;
  esac

  # At the default concurrency of 1, a burst is refused and no requests share a commit.
  cloud functions deploy "$name" --gen2 --region="$region" --runtime=go126 --source="$stage/$name" \
    --entry-point="$name" "${flags[@]}" --memory=512Mi --cpu=1 --concurrency=80 --timeout="${seconds}s" \
    --max-instances=$instances --service-account="$(account "$runs_as")" --set-secrets="$keys" \
    --set-build-env-vars='GOOGLE_GOLDFLAGS=-s -w' --update-labels="$labels" >/dev/null

  case $trigger in callable | webhook) return ;; esac
  keep_private "$name"
  [ "$trigger" != private ] || return 0
  grant functions add-invoker-policy-binding "$name" --region="$region" --member="serviceAccount:$(account invoker)"
  if [ "$trigger" = topic ]; then keep_subscription "$name"; else schedule_job "$name" "$schedule" "$seconds"; fi
}

# keep_private closes the two ways in that --no-allow-unauthenticated leaves:
# a binding for everyone with a Google account, and Cloud Run's switch that skips IAM.
keep_private() {
  local service bindings unchecked
  service=$(lower "$1")
  bindings=$(cloud run services get-iam-policy "$service" --region="$region" --flatten='bindings[].members' \
    --format='value(bindings.role,bindings.members)')
  if listed $'roles/run.invoker\tallAuthenticatedUsers' "$bindings"; then
    grant functions remove-invoker-policy-binding "$1" --region="$region" --member=allAuthenticatedUsers
  fi
  unchecked=$(cloud run services describe "$service" --region="$region" \
    --format='value(metadata.annotations."run.googleapis.com/invoker-iam-disabled")')
  if [ "$(lower "$unchecked")" = true ]; then cloud run services update "$service" --region="$region" --invoker-iam-check; fi
}

# schedule_job NAME SCHEDULE SECONDS
schedule_job() {
  local job=coinledger-$1 existing verb=create
  existing=$(cloud scheduler jobs list --location="$region" --format='value(name.basename())')
  if listed "$job" "$existing"; then verb=update; fi
  cloud scheduler jobs $verb http "$job" --location="$region" --schedule="$2" --time-zone=Etc/UTC \
    --uri="$(url "$1")" --http-method=POST --attempt-deadline="$3s" \
    --oidc-service-account-email="$(account invoker)" --oidc-token-audience="$(url "$1")" >/dev/null
}

open_topic() {
  local existing
  existing=$(cloud pubsub topics list --format='value(name.basename())')
  listed $play_topic "$existing" || cloud pubsub topics create $play_topic --labels=managed-by=coinledger
  grant pubsub topics add-iam-policy-binding $play_topic --role=roles/pubsub.publisher \
    --member=serviceAccount:google-play-developer-notifications@system.gserviceaccount.com
  grant_project invoker roles/eventarc.eventReceiver None
}

# keep_subscription finds the subscription that the trigger made, which Pub/Sub
# would by default delete after 31 idle days.
keep_subscription() {
  local trigger subscription number
  trigger=$(cloud functions describe "$1" --region="$region" --format='value(eventTrigger.trigger)')
  subscription=$(cloud eventarc triggers describe "${trigger:-TRIGGER}" --location="$region" \
    --format='value(transport.pubsub.subscription)')
  cloud pubsub subscriptions update "${subscription:-SUBSCRIPTION}" --expiration-period=never \
    --message-retention-duration=7d >/dev/null
  # In older projects Pub/Sub can't sign its deliveries without this.
  number=$(cloud projects describe "$project" --format='value(projectNumber)')
  grant_impersonation invoker "serviceAccount:service-${number:-NUMBER}@gcp-sa-pubsub.iam.gserviceaccount.com"
}
