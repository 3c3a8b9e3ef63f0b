package deploytest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/coinledger/coinledger/internal/cli/deploy"
)

type (
	object = map[string]any
	set    = map[string]bool
)

// holdings is what a Google Cloud project holds. What differs between two
// deployments of the same thing is kept in unexported fields.
type holdings struct {
	APIs, Agents, Topics, APIKeys set
	Accounts                      set
	IAM                           map[string]set // by resource: "member role", with its condition if it has one
	Databases                     map[string]*database
	Secrets                       map[string]*secret
	Functions                     map[string]*function // by name, or by "region/name" outside the test's region
	Subscriptions, Jobs           map[string]flags
	Metrics                       map[string]string
	Policies                      map[string]object
	Email                         string            // of the one notification channel
	Datasets                      map[string]string // their locations
	SQL                           string            // the last script that bq ran
}

type database struct {
	Type, Edition, Location string
	Protected, Recovery     bool
	Backups                 string
	Rules                   string
	Indexes                 map[string]object // by "group scope fields"
	TTLs                    set
	Overrides               map[string][]string // the orders in which "group.field" is indexed

	uid     int
	created time.Time
}

type secret struct {
	labels   map[string]string
	versions []string
}

type function struct {
	Flags  flags
	Labels map[string]string

	state, severity          string
	pinned, unready, skipIAM bool
	version                  int
	files                    map[string][]byte
}

// cloud stands in for gcloud, bq and the Firebase CLI. Like the real services, it
// won't create what exists, nor change or refer to what doesn't.
type cloud struct {
	firebaseVersion string // empty: the one that the slow tests run

	holdings
	region, account  string
	schedulerRegions []string
	runtimes         []string      // "name stage"
	published        string        // publishCatalog's history
	live             http.Handler  // answers any other call of a function
	metricDelay      time.Duration // until Cloud Monitoring knows a new metric

	// before may fail a command, or hold it up. after may fail it once it has taken effect.
	before, after func(line string) error

	mu            sync.Mutex
	now           time.Time
	counter       int
	accountIDs    map[string]int
	accountTimes  []time.Time
	metricCreated time.Time
	calls         []command
}

// command is a run of a program, as gcloud understands it.
type command struct {
	deploy.Command
	words  []string
	flags  flags
	policy string // the text of --policy-from-file
}

// flags joins the values of a repeated flag with a semicolon.
type flags map[string]string

func (c command) String() string {
	line := c.Program + " " + strings.Join(c.words, " ")
	for _, name := range slices.Sorted(maps.Keys(c.flags)) {
		line += " --" + name + "=" + c.flags[name]
	}
	return line
}

func (c command) is(words string) bool {
	return strings.HasPrefix(strings.Join(c.words, " ")+" ", words+" ")
}

func (c command) last() string { return c.words[len(c.words)-1] }

func (f flags) has(name string) bool {
	_, given := f[name]
	return given
}

func pairs(list string) map[string]string {
	all := map[string]string{}
	for pair := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		key, value, _ := strings.Cut(pair, "=")
		all[key] = value
	}
	return all
}

func newCloud() *cloud {
	return &cloud{
		holdings: holdings{
			APIs: set{}, Agents: set{}, Topics: set{}, APIKeys: set{}, Accounts: set{}, IAM: map[string]set{},
			Databases: map[string]*database{}, Secrets: map[string]*secret{}, Functions: map[string]*function{},
			Subscriptions: map[string]flags{}, Jobs: map[string]flags{}, Metrics: map[string]string{},
			Policies: map[string]object{}, Datasets: map[string]string{},
		},
		region: "europe-west1", account: "owner@example.com", published: `{"result":{"versions":[]}}`,
		schedulerRegions: []string{"asia-east1", "europe-west2", "europe-west1", "us-central1"},
		runtimes:         []string{"nodejs22 GA", "go125 GA", "go127 GA", "go126 GA"},
		now:              time.Date(2026, 6, 1, 12, 0, 0, 0, time.UTC), accountIDs: map[string]int{},
	}
}

func (c *cloud) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

func (c *cloud) Sleep(_ context.Context, d time.Duration) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
	return nil
}

// special matches what cmd.exe or a batch file would change in an argument.
var special = regexp.MustCompile(`[\s"%!^&|<>()*?]`)

func parse(run deploy.Command) (command, error) {
	c := command{Command: run, flags: flags{}}
	args := run.Args
	if slices.Contains(args, "--flags-file=-") {
		var file []map[string]string
		if err := yaml.Unmarshal(run.Stdin, &file); err != nil {
			return c, err
		}
		for _, one := range file {
			for name, value := range one {
				args = append(slices.Clip(args), name+"="+value)
			}
		}
	}
	for _, arg := range args {
		if flag, isFlag := strings.CutPrefix(arg, "--"); !isFlag {
			c.words = append(c.words, arg)
		} else if name, value, _ := strings.Cut(flag, "="); c.flags.has(name) {
			c.flags[name] += ";" + value
		} else {
			c.flags[name] = value
		}
	}
	if file := c.flags["policy-from-file"]; file != "" {
		text, err := os.ReadFile(file)
		c.policy = string(text)
		return c, err
	}
	return c, nil
}

// refusal is how the stand-in's handlers give up.
type refusal string

func need(ok bool, format string, args ...any) {
	if !ok {
		panic(refusal(fmt.Sprintf(format, args...)))
	}
}

// Run is a deploy.World's Run.
func (c *cloud) Run(_ context.Context, command deploy.Command) ([]byte, error) {
	if arg := slices.IndexFunc(command.Args, special.MatchString); arg >= 0 {
		return nil, fmt.Errorf("on Windows, %s would not reach %s as it is", command.Args[arg], command.Program)
	}
	call, err := parse(command)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	c.calls = append(c.calls, call)
	c.mu.Unlock()
	if c.before != nil {
		if err := c.before(call.String()); err != nil {
			return nil, err
		}
	}
	out, err := c.apply(call)
	if err == nil && c.after != nil {
		err = c.after(call.String())
	}
	return out, err
}

func (c *cloud) apply(call command) (out []byte, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	defer func() {
		if p := recover(); p != nil {
			text, refused := p.(refusal)
			if !refused {
				panic(p)
			}
			err = errors.New("ERROR: " + string(text))
		}
	}()
	switch call.Program {
	case "firebase":
		if call.flags.has("version") {
			return []byte(cmp.Or(c.firebaseVersion, "15.38.1") + "\r\n"), nil
		}
		return nil, c.firebase(call)
	case "bq":
		c.bq(call)
		return nil, nil
	}
	need(call.flags["project"] == "studio-prod" && call.flags.has("quiet"), "no project is named, or gcloud may ask questions")
	answer := c.gcloud(call)
	if raw, isRaw := answer.([]byte); isRaw {
		return raw, nil
	} else if call.flags["format"] != "json" {
		return []byte("Done.\n"), nil
	}
	return json.Marshal(answer)
}

func (c *cloud) firebase(call command) error {
	need(call.String() == "firebase deploy firestore studio-prod --non-interactive= --only= --project=", "the stand-in doesn't know %s", call)
	var file struct {
		Firestore []struct{ Database, Rules, Indexes string }
	}
	text, err := os.ReadFile(filepath.Join(call.Dir, "firebase.json"))
	if err := errors.Join(err, json.Unmarshal(text, &file)); err != nil {
		return err
	}
	entry := file.Firestore[0]
	rules, err := os.ReadFile(filepath.Join(call.Dir, entry.Rules))
	_, noIndexes := os.ReadFile(filepath.Join(call.Dir, entry.Indexes))
	c.database(entry.Database).Rules = string(rules)
	return errors.Join(err, noIndexes)
}

func (c *cloud) bq(call command) {
	need(c.APIs["bigquery"] && call.is("query") && call.flags["project_id"] == "studio-prod", "the stand-in doesn't know %s", call)
	c.SQL = string(call.Stdin)
	dataset := regexp.MustCompile("CREATE SCHEMA IF NOT EXISTS `studio-prod\\.(\\w+)`").FindStringSubmatch(c.SQL)[1]
	if c.Datasets[dataset] == "" {
		c.Datasets[dataset] = call.flags["location"]
	}
	need(c.Datasets[dataset] == call.flags["location"], "dataset %s was not found in location %s", dataset, call.flags["location"])
}

func (c *cloud) next() int {
	c.counter++
	return c.counter
}

func (c *cloud) database(id string) *database {
	need(c.Databases[id] != nil, "NOT_FOUND: database %s", id)
	return c.Databases[id]
}

func (c *cloud) addDatabase(id, location string) *database {
	need(c.Databases[id] == nil, "ALREADY_EXISTS: database %s", id)
	c.Databases[id] = &database{
		Type: "FIRESTORE_NATIVE", Edition: "STANDARD", Location: location, uid: c.next(), created: c.now,
		Indexes: map[string]object{}, TTLs: set{}, Overrides: map[string][]string{},
	}
	return c.Databases[id]
}

func (c *cloud) grant(resource, member, role, condition string) {
	if email, isAccount := strings.CutPrefix(member, "serviceAccount:"); isAccount && !strings.HasSuffix(email, "@system.gserviceaccount.com") {
		need(c.Accounts[email] || c.Agents[email] || email == c.account, "INVALID_ARGUMENT: service account %s does not exist", email)
	}
	if c.IAM[resource] == nil {
		c.IAM[resource] = set{}
	}
	c.IAM[resource][strings.TrimSpace(member+" "+strings.TrimPrefix(role, "roles/")+" "+strings.TrimPrefix(condition, "None"))] = true
}

func (c *cloud) policy(resource string) object {
	var bindings []object
	for grant := range c.IAM[resource] {
		parts := append(strings.SplitN(grant, " ", 3), "")
		bindings = append(bindings, object{"members": parts[:1], "role": "roles/" + parts[1], "condition": object{"title": pairs(parts[2])["title"]}})
	}
	return object{"bindings": bindings}
}

// list describes each entry of a map.
func list[T any](entries map[string]T, describe func(string, T) object) []object {
	all := []object{}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		all = append(all, describe(key, entries[key]))
	}
	return all
}

func names[T any](prefix string, entries map[string]T) []object {
	return list(entries, func(id string, _ T) object { return object{"name": prefix + id} })
}

// write creates or updates an entry of a map, as the verb says.
func write[T any](entries map[string]T, verb, key string, value T) {
	_, exists := entries[key]
	need(exists == (verb == "update"), "can't %s %s", verb, key)
	entries[key] = value
}
