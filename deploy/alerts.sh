# Makes an alert policy of each log filter in deploy/alerts/. Sourced by deploy.sh.
# A filter's name is its playbook's anchor in docs/runbook.md, its first line says
# what it means, and @FUNCTIONS@ in it stands for the logs of our functions.
# shellcheck shell=bash disable=SC2154,SC2034

survey_alerts() {
  local channels
  policies=$(cloud alpha monitoring policies list --format='value(displayName,name,notificationChannels)')
  channels=$(cloud alpha monitoring channels list --format='value(displayName,name,labels.email_address)')
  channel=$(field 2 coinledger "$channels")
  channel_email=$(field 3 coinledger "$channels")
}

deploy_alerts() {
  local filter
  step "Alerts"
  if [ -n "$alert_email" ] && [ -z "$channel" ]; then
    channel=$(cloud alpha monitoring channels create --display-name=coinledger --type=email \
      --channel-labels="email_address=$alert_email" --format='value(name)')
  elif [ -n "$alert_email" ] && [ "$alert_email" != "$channel_email" ]; then
    cloud alpha monitoring channels update "$channel" --update-channel-labels="email_address=$alert_email" >/dev/null
  fi
  services='' alerts_heard=true
  each_function add_service
  for filter in "$root"/deploy/alerts/*.filter; do deploy_alert "$filter"; done
}

add_service() { services="${services:+$services OR }\"$(lower "$1")\""; }

deploy_alert() {
  local name policy channels file
  local ours="resource.type=\"cloud_run_revision\" AND resource.labels.service_name=($services)"
  name=$(basename "$1" .filter)
  file=$work/$name.yaml
  policy=$(field 2 "coinledger $name" "$policies")
  # An update replaces the whole policy, so channels added in the console are carried over.
  channels=$(field 3 "coinledger $name" "$policies")
  channels=$(tr ';' '\n' <<<"$channels;$channel" | sed '/^$/d' | sort -u | paste -s -d , -)
  [ -n "$channels" ] || alerts_heard=false

  cat >"$file" <<END
displayName: coinledger $name
userLabels: {managed-by: coinledger}
combiner: OR
conditions:
  - displayName: $name
    conditionMatchedLog:
      filter: |-
$(sed -e 1d -e "s/@FUNCTIONS@/$ours/" -e 's/^/        /' "$1")
alertStrategy:
  notificationRateLimit: {period: 300s}
  autoClose: 1800s
documentation:
  mimeType: text/markdown
  content: |-
    $(sed -n '1s/^-- //p' "$1")
    The playbook is at docs/runbook.md#$name in your copy of coinledger.
notificationChannels: [$channels]
END
  if [ -z "$policy" ]; then
    cloud alpha monitoring policies create --policy-from-file="$file" >/dev/null
  else
    cloud alpha monitoring policies update "$policy" --policy-from-file="$file" >/dev/null
  fi
}
