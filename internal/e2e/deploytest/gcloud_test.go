package deploytest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
)

const inProject = "projects/studio-prod/"

// gcloud answers a command in the shape of the API's own resources, as --format=json does.
func (c *cloud) gcloud(call command) any {
	call.words = slices.DeleteFunc(slices.Clone(call.words), func(word string) bool { return word == "alpha" })
	groups := map[string]struct {
		api    string
		answer func(command) any
	}{
		"services": {"", c.services}, "config": {"", c.identity}, "projects": {"cloudresourcemanager", c.identity}, "iam": {"iam", c.identity},
		"firestore": {"firestore", c.firestore}, "secrets": {"secretmanager", c.secrets}, "functions": {"cloudfunctions", c.functions},
		"run": {"run", c.functions}, "storage": {"", c.functions}, "eventarc": {"eventarc", c.triggers}, "pubsub": {"pubsub", c.triggers},
		"scheduler": {"cloudscheduler", c.triggers}, "bq": {"bigquery", c.triggers},
		"monitoring": {"monitoring", c.monitoring}, "logging": {"logging", c.monitoring},
	}
	group, known := groups[call.words[0]]
	need(known, "the stand-in doesn't know %s", call)
	need(group.api == "" || c.APIs[group.api], "the API %s is off", group.api)
	return group.answer(call)
}

func unknown(x command) any {
	need(false, "the stand-in doesn't know %s", x)
	return nil
}

func (c *cloud) services(x command) any {
	switch {
	case x.is("services enable"):
		need(len(x.words) <= 22, "at most 20 services at once")
		for _, api := range x.words[2:] {
			c.APIs[strings.TrimSuffix(api, ".googleapis.com")] = true
		}
	case x.is("services identity create"):
		api := strings.TrimSuffix(x.flags["service"], ".googleapis.com")
		need(c.APIs[api], "the API %s is off", api)
		c.Agents["service-123456@gcp-sa-"+api+".iam.gserviceaccount.com"] = true
	case x.is("services api-keys list") && c.APIs["apikeys"]:
		return names("projects/123456/locations/global/keys/", c.APIKeys)
	case x.is("services api-keys create"):
		write(c.APIKeys, "create", x.flags["key-id"], true)
	case x.is("services api-keys get-key-string") && c.APIKeys[x.last()]:
		return object{"keyString": "AIza-console"}
	default:
		return unknown(x)
	}
	return object{}
}

func (c *cloud) identity(x command) any {
	account := func(email string, _ bool) object {
		return object{"email": email, "uniqueId": strconv.Itoa(c.accountIDs[email])}
	}
	switch {
	case x.is("config get account"):
		return []byte(c.account + "\r\n")
	case x.is("projects describe studio-prod"):
		return object{"projectNumber": "123456"}
	case x.is("projects get-iam-policy studio-prod"):
		return c.policy("project")
	case x.is("projects add-iam-policy-binding studio-prod"):
		c.grant("project", x.flags["member"], x.flags["role"], x.flags["condition"])
	case x.is("iam service-accounts list"):
		return list(c.Accounts, account)
	case x.is("iam service-accounts create"):
		c.accountTimes = slices.DeleteFunc(c.accountTimes, func(at time.Time) bool { return c.now.Sub(at) >= time.Minute })
		need(len(c.accountTimes) < 5, "RESOURCE_EXHAUSTED: A quota has been reached for project number 123456: Service accounts created per minute per project.")
		email := x.last() + accountTail
		write(c.Accounts, "create", email, true)
		c.accountIDs[email], c.accountTimes = c.next(), append(c.accountTimes, c.now)
		return account(email, true)
	case x.is("iam service-accounts add-iam-policy-binding") && c.Accounts[x.last()]:
		c.grant(strings.TrimSuffix(x.last(), accountTail), x.flags["member"], x.flags["role"], x.flags["condition"])
	default:
		return unknown(x)
	}
	return object{}
}

func describeDatabase(id string, db *database) object {
	return object{
		"name": inProject + "databases/" + id, "uid": strconv.Itoa(db.uid), "type": db.Type, "databaseEdition": db.Edition,
		"locationId": db.Location, "createTime": db.created,
	}
}

func (c *cloud) firestore(x command) any {
	if x.is("firestore databases list") {
		return list(c.Databases, describeDatabase)
	} else if x.is("firestore databases create") {
		c.addDatabase(x.flags["database"], x.flags["location"])
	}
	db, field := c.database(x.flags["database"]), x.flags["collection-group"]+"."+x.last()
	switch {
	case x.is("firestore databases"):
		db.Protected, db.Recovery = db.Protected || x.flags.has("delete-protection"), db.Recovery || x.flags.has("enable-pitr")
	case x.is("firestore backups schedules list"):
		return slices.Repeat([]object{{"name": "backupSchedules/1"}}, min(len(db.Backups), 1))
	case x.is("firestore backups schedules create") && db.Backups == "":
		db.Backups = x.flags["recurrence"] + " for " + x.flags["retention"]
	case x.is("firestore fields ttls update") && x.flags.has("enable-ttl"):
		db.TTLs[field] = true
	case x.is("firestore indexes composite list"):
		return list(db.Indexes, func(_ string, index object) object { return index })
	case x.is("firestore indexes composite create"):
		scope := strings.ToUpper(strings.ReplaceAll(x.flags["query-scope"], "-", "_"))
		key, fields := x.flags["collection-group"]+" "+scope, []object{}
		for config := range strings.SplitSeq(x.flags["field-config"], ";") {
			name, order := pairs(config)["field-path"], strings.ToUpper(pairs(config)["order"])
			key, fields = key+" "+name+":"+order, append(fields, object{"fieldPath": name, "order": order})
		}
		write(db.Indexes, "create", key, object{
			"name": inProject + "databases/d/collectionGroups/" + x.flags["collection-group"] + "/indexes/1", "queryScope": scope,
			"fields": append(fields, object{"fieldPath": "__name__", "order": fields[len(fields)-1]["order"]}),
		})
	case x.is("firestore indexes fields describe"):
		orders, overridden := db.Overrides[field]
		if !overridden {
			orders = []string{"ASCENDING", "DESCENDING"}
		}
		var indexes []object
		for _, order := range orders {
			indexes = append(indexes, object{"queryScope": "COLLECTION", "fields": []object{{"fieldPath": x.last(), "order": order}}})
		}
		return object{"indexConfig": object{"indexes": indexes}}
	case x.is("firestore indexes fields update"):
		db.Overrides[field] = strings.Split(strings.ToUpper(strings.ReplaceAll(x.flags["index"], "order=", "")), ";")
	default:
		return unknown(x)
	}
	return object{}
}

var validLabel = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}=[a-z0-9_-]{0,63}$`)

func setLabels(labels map[string]string, list string) {
	for key, value := range pairs(list) {
		need(validLabel.MatchString(key+"="+value), "INVALID_ARGUMENT: label %s=%s", key, value)
		labels[key] = value
	}
}

func (c *cloud) secrets(x command) any {
	if x.is("secrets list") {
		return list(c.Secrets, func(id string, s *secret) object {
			return object{"name": "projects/123456/secrets/" + id, "labels": s.labels}
		})
	} else if x.is("secrets create") {
		write(c.Secrets, "create", x.last(), &secret{labels: pairs(x.flags["labels"])})
		return object{}
	}
	id := cmp.Or(x.flags["secret"], x.last())
	s := c.Secrets[id]
	need(s != nil, "NOT_FOUND: secret %s", id)
	version := func(i int) object {
		return object{"name": fmt.Sprint("secrets/", id, "/versions/", i+1), "state": map[bool]string{true: "ENABLED", false: "DISABLED"}[s.versions[i] != ""]}
	}
	switch {
	case x.is("secrets update"):
		for key := range pairs(x.flags["remove-labels"]) {
			delete(s.labels, key)
		}
		setLabels(s.labels, x.flags["update-labels"])
	case x.is("secrets add-iam-policy-binding"):
		c.grant(id, x.flags["member"], x.flags["role"], x.flags["condition"])
	case x.is("secrets versions list"):
		versions := []object{}
		for i := range slices.Backward(s.versions) {
			versions = append(versions, version(i))
		}
		return versions
	case x.is("secrets versions access"):
		n, _ := strconv.Atoi(x.last())
		return object{"payload": object{"data": base64.URLEncoding.EncodeToString([]byte(s.versions[n-1]))}}
	case x.is("secrets versions add") && x.flags["data-file"] == "-":
		s.versions = append(s.versions, string(x.Stdin))
		return version(len(s.versions) - 1)
	default:
		return unknown(x)
	}
	return object{}
}

func (c *cloud) describeFunction(key string, f *function) object {
	region, name := cmp.Or(strings.TrimSuffix(path.Dir(key), "."), c.region), path.Base(key)
	instances, _ := strconv.Atoi(f.Flags["max-instances"])
	return object{
		"name": inProject + "locations/" + region + "/functions/" + name, "labels": f.Labels, "state": cmp.Or(f.state, "ACTIVE"),
		"updateTime": fmt.Sprintf("2026-06-01T12:00:00.%09dZ", f.version), "stateMessages": []object{{"severity": cmp.Or(f.severity, "INFO")}},
		"buildConfig": object{"source": object{"storageSource": object{"bucket": "sources", "object": key + "/function-source.zip", "generation": "1"}}},
		"serviceConfig": object{
			"revision": fmt.Sprint(name, f.version), "allTrafficOnLatestRevision": !f.pinned, "maxInstanceCount": instances, "availableMemory": f.Flags["memory"],
		},
		"eventTrigger": object{"trigger": inProject + "locations/" + cmp.Or(f.Flags["trigger-location"], region) + "/triggers/" + name},
	}
}

func (c *cloud) functions(x command) any {
	switch {
	case x.is("functions list"):
		return list(c.Functions, c.describeFunction)
	case x.is("storage cat"):
		return zipped(c.Functions[strings.TrimSuffix(strings.TrimPrefix(x.last(), "gs://sources/"), "/function-source.zip#1")].files)
	case x.flags["region"] != c.region:
		return unknown(x)
	case x.is("functions runtimes list"):
		runtimes := []object{}
		for _, runtime := range c.runtimes {
			name, stage, _ := strings.Cut(runtime, " ")
			runtimes = append(runtimes, object{"name": name, "stage": stage, "environments": []string{"GEN_2"}})
		}
		return runtimes
	case x.is("functions deploy"):
		return c.describeFunction(x.last(), c.build(x))
	case x.is("run services list"):
		return list(c.Functions, func(name string, f *function) object {
			ready := object{"type": "Ready", "status": map[bool]string{true: "False", false: "True"}[f.unready]}
			return object{"status": object{"latestCreatedRevisionName": fmt.Sprint(name, f.version), "conditions": []object{ready}}}
		})
	}
	name := x.last()
	for candidate := range c.Functions {
		if x.is("run") && strings.ToLower(candidate) == x.last() {
			name = candidate
		}
	}
	f := c.Functions[name]
	need(f != nil, "NOT_FOUND: %s", name)
	switch {
	case x.is("functions add-invoker-policy-binding"):
		c.grant(name, x.flags["member"], "roles/run.invoker", "")
	case x.is("functions remove-invoker-policy-binding"):
		delete(c.IAM[name], x.flags["member"]+" run.invoker")
	case x.is("functions call") && x.flags["data"] == `{"data":{"action":"history"}}`:
		return c.published
	case x.is("functions call") && c.live != nil:
		answer := httptest.NewRecorder()
		request := httptest.NewRequestWithContext(context.Background(), http.MethodPost, "/"+name, strings.NewReader(x.flags["data"]))
		request.Header.Set("Content-Type", "application/json")
		c.live.ServeHTTP(answer, request)
		need(answer.Code == http.StatusOK, "gcloud crashed (HTTPError): %d Client Error", answer.Code)
		return answer.Body.String()
	case x.is("functions describe"):
		return c.describeFunction(name, f)
	case x.is("run services get-iam-policy"):
		return c.policy(name)
	case x.is("run services describe"):
		return object{"metadata": object{"annotations": object{"run.googleapis.com/invoker-iam-disabled": strconv.FormatBool(f.skipIAM)}}}
	case x.is("run services update") && x.flags.has("invoker-iam-check"):
		f.skipIAM = false
	default:
		return unknown(x)
	}
	return object{}
}

// build refuses the default account, as a new project does.
func (c *cloud) build(x command) *function {
	name, runsAs := x.last(), "serviceAccount:"+x.flags["service-account"]
	need(c.IAM["project"]["serviceAccount:"+path.Base(x.flags["build-service-account"])+" cloudbuild.builds.builder"], "missing permission on the build account")
	need(c.Accounts[x.flags["service-account"]], "NOT_FOUND: %s", runsAs)
	need(slices.ContainsFunc(c.runtimes, func(r string) bool { return strings.HasPrefix(r, x.flags["runtime"]+" ") }), "unknown runtime")
	for _, version := range pairs(x.flags["set-secrets"]) {
		id, number, _ := strings.Cut(version, ":")
		n, _ := strconv.Atoi(number)
		need(c.IAM[id][runsAs+" secretmanager.secretAccessor"] && n > 0 && c.Secrets[id].versions[n-1] != "", "Could not fetch secret %s", version)
	}
	if x.flags.has("trigger-service-account") {
		need(c.APIs["eventarc"] && c.IAM["project"]["serviceAccount:"+x.flags["trigger-service-account"]+" eventarc.eventReceiver"], "Eventarc is not set up")
		if filters := pairs(x.flags["trigger-event-filters"]); len(filters) > 0 {
			need(c.database(filters["database"]).Location == x.flags["trigger-location"], "the trigger is not where the database is")
		} else {
			need(c.Topics[x.flags["trigger-topic"]], "NOT_FOUND: the topic")
		}
		if c.Subscriptions["eventarc-"+name] == nil {
			c.Subscriptions["eventarc-"+name] = flags{}
		}
	}

	f := &function{Flags: maps.Clone(x.flags), Labels: map[string]string{}, version: c.next(), files: map[string][]byte{}}
	if old := c.Functions[name]; old != nil {
		f.Labels, f.skipIAM = old.Labels, old.skipIAM
	}
	setLabels(f.Labels, x.flags["update-labels"])
	source := os.DirFS(x.flags["source"])
	err := fs.WalkDir(source, ".", func(file string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			f.files[file], err = fs.ReadFile(source, file)
		}
		return err
	})
	need(err == nil && f.files["config.json"] != nil, "the source can't be read: %v", err)
	for _, name := range []string{"source", "format", "flags-file", "update-labels"} {
		delete(f.Flags, name)
	}
	if x.flags.has("allow-unauthenticated") {
		c.grant(name, "allUsers", "roles/run.invoker", "")
	} else {
		delete(c.IAM[name], "allUsers run.invoker")
	}
	c.Functions[name] = f
	return f
}

func zipped(files map[string][]byte) []byte {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	for name, text := range files {
		file, _ := w.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = file.Write(text)
	}
	_ = w.Close()
	return archive.Bytes()
}

func (c *cloud) triggers(x command) any {
	settings := maps.Clone(x.flags)
	for _, name := range []string{"flags-file", "labels", "topic"} {
		delete(settings, name)
	}
	switch {
	case x.is("eventarc triggers describe") && strings.Contains(x.last(), "/locations/"+x.flags["location"]+"/"):
		return object{"transport": object{"pubsub": object{"subscription": inProject + "subscriptions/eventarc-" + path.Base(x.last())}}}
	case x.is("pubsub topics list"):
		return names(inProject+"topics/", c.Topics)
	case x.is("pubsub topics create"):
		write(c.Topics, "create", x.last(), true)
	case x.is("pubsub topics add-iam-policy-binding") && c.Topics[x.last()]:
		c.grant(x.last(), x.flags["member"], x.flags["role"], "")
	case x.is("pubsub subscriptions list"):
		return names(inProject+"subscriptions/", c.Subscriptions)
	case x.is("pubsub subscriptions update"), x.is("pubsub subscriptions create") && c.Topics[x.flags["topic"]]:
		need(!x.flags.has("bigquery-table") || strings.Contains(c.SQL, "TABLE IF NOT EXISTS `"+x.flags["bigquery-table"]+"`"), "NOT_FOUND: the table")
		write(c.Subscriptions, x.words[2], path.Base(x.last()), settings)
	case x.is("bq datasets list"):
		return list(c.Datasets, func(id, location string) object {
			return object{"datasetReference": object{"datasetId": id}, "location": location}
		})
	case x.is("scheduler locations list"):
		locations := []object{}
		for _, region := range c.schedulerRegions {
			locations = append(locations, object{"locationId": region})
		}
		return locations
	case !slices.Contains(c.schedulerRegions, x.flags["location"]):
		return unknown(x)
	case x.is("scheduler jobs list"):
		return slices.DeleteFunc(names("", c.Jobs), func(job object) bool { return path.Dir(job["name"].(string)) != x.flags["location"] })
	case x.is("scheduler jobs"):
		write(c.Jobs, x.words[2], x.flags["location"]+"/"+x.last(), settings)
	default:
		return unknown(x)
	}
	return object{}
}

const channelName = inProject + "notificationChannels/1"

func (c *cloud) monitoring(x command) any {
	channel := func() object {
		return object{"name": channelName, "displayName": "coinledger", "labels": object{"email_address": c.Email}}
	}
	switch {
	case x.is("logging metrics list"):
		return names("", c.Metrics)
	case x.is("logging metrics"):
		if write(c.Metrics, x.words[2], x.last(), x.flags["log-filter"]); x.words[2] == "create" {
			c.metricCreated = c.now
		}
	case x.is("monitoring channels list"):
		return slices.Repeat([]object{channel()}, min(len(c.Email), 1))
	case x.is("monitoring channels create") && c.Email == "", x.is("monitoring channels update " + channelName):
		c.Email = pairs(x.flags["channel-labels"] + x.flags["update-channel-labels"])["email_address"]
		return channel()
	case x.is("monitoring policies list"):
		return list(c.Policies, func(id string, p object) object {
			return object{"name": inProject + "alertPolicies/" + id, "displayName": p["displayName"], "notificationChannels": p["notificationChannels"]}
		})
	case x.is("monitoring policies"):
		var policy object
		need(yaml.Unmarshal([]byte(x.policy), &policy) == nil, "the policy is not YAML")
		if _, metric, uses := strings.Cut(x.policy, "logging.googleapis.com/user/"); uses {
			metric, _, _ = strings.Cut(metric, `\"`)
			need(c.Metrics[metric] != "" && c.now.Sub(c.metricCreated) >= c.metricDelay, "Cannot find metric(s) that match type = %q", metric)
		}
		id := strings.TrimPrefix(policy["displayName"].(string), "coinledger ")
		need(x.words[2] == "create" || path.Base(x.last()) == id, "another policy is being replaced")
		write(c.Policies, x.words[2], id, policy)
	default:
		return unknown(x)
	}
	return object{}
}
