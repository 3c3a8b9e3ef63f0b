package deploy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/coinledger/coinledger/shared/ledger/config"
)

// Hook is a moment at which "firebase deploy" runs this program. The Firebase CLI
// has no Go runtime, so it deploys the rules and indexes, and the hooks do the rest.
type Hook string

const (
	// BeforeFirebase makes every refusal, and changes nothing in the project but its
	// APIs, because the CLI also runs it in a dry run. Then the CLI creates the
	// database if it is missing, at the location that firebase.json gives. If an
	// earlier run stopped just after that, this hook also protects that database.
	BeforeFirebase Hook = "before"
	// AfterFirebase protects that database, and deploys.
	AfterFirebase Hook = "after"
)

const (
	rulesFile   = "firestore.rules"
	indexesFile = "firestore.indexes.json"
	// ownFolder lies beside the configuration. Its files are written again before
	// each deployment, so that they always belong to the installed program.
	ownFolder = ".coinledger"
)

// firebaseEntry is a database in firebase.json.
type firebaseEntry struct {
	Database   string `json:"database"`
	Location   string `json:"location,omitempty"`
	Rules      string `json:"rules,omitempty"`
	Indexes    string `json:"indexes,omitempty"`
	Predeploy  any    `json:"predeploy,omitempty"` // a command, or a list of them
	Postdeploy any    `json:"postdeploy,omitempty"`
}

func firebaseJSON(entry firebaseEntry) []byte {
	text, _ := json.MarshalIndent(object{"firestore": []firebaseEntry{entry}}, "", "  ") // can't fail for strings
	return append(text, '\n')
}

// entryFor takes the configuration's path from the folder of firebase.json.
func entryFor(cfg *config.Config, configPath string) firebaseEntry {
	configPath = filepath.ToSlash(configPath)
	hook := func(h Hook) string {
		return Command{Program: "coinledger", Args: []string{"deploy", "--config", configPath, "--hook", string(h)}}.String()
	}
	entry := firebaseEntry{Database: cfg.Database, Location: cfg.Region, Predeploy: hook(BeforeFirebase), Postdeploy: hook(AfterFirebase)}
	if cfg.Database != sharedDatabase {
		folder := path.Join(path.Dir(configPath), ownFolder)
		entry.Rules, entry.Indexes = path.Join(folder, rulesFile), path.Join(folder, indexesFile)
	}
	return entry
}

// hookSafe matches the names that mean the same, in double quotes, to every shell that runs a hook.
var hookSafe = regexp.MustCompile(`^[\pL\pM\pN_.][\pL\pM\pN_. -]*$`)

// PrepareFirebase writes what "firebase deploy" needs beside a configuration, and
// returns the command to run in that folder. It replaces none of the studio's
// files: if there is a firebase.json, it writes another file beside it.
func PrepareFirebase(p Product, cfg *config.Config, configPath string) (command string, err error) {
	folder, name := filepath.Split(configPath)
	if !hookSafe.MatchString(name) {
		return "", fmt.Errorf("the Firebase CLI's hooks can't name the file %s: use only letters, digits, spaces, dots and hyphens", name)
	}
	if err := writeOwnFolder(p.Source, folder); err != nil {
		return "", err
	}
	text := firebaseJSON(entryFor(cfg, name))
	args := []string{"deploy"}
	err = createFile(filepath.Join(folder, "firebase.json"), text)
	if errors.Is(err, fs.ErrExist) {
		other := "firebase." + strings.TrimSuffix(name, filepath.Ext(name)) + ".json"
		args = append(args, "--config", other, "--project", cfg.Project)
		if err = createFile(filepath.Join(folder, other), text); errors.Is(err, fs.ErrExist) {
			err = fmt.Errorf("%s exists and differs from what %s needs; delete it to have it written again", other, name)
		}
	} else if err == nil && createFile(filepath.Join(folder, ".firebaserc"), fmt.Appendf(nil, "{\"projects\": {\"default\": %q}}\n", cfg.Project)) != nil {
		args = append(args, "--project", cfg.Project)
	}
	return Command{Program: "firebase", Args: args}.String(), err
}

// createFile succeeds if the file is new, or holds this text already.
func createFile(name string, text []byte) error {
	if existing, err := os.ReadFile(name); err == nil && string(existing) == string(text) {
		return nil
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return cmp.Or(err, file.Close())
}

func writeOwnFolder(source fs.FS, beside string) error {
	files := sourceFiles{".gitignore": []byte("# coinledger writes this folder again before each deployment.\n*\n")}
	return errors.Join(files.add(source, rulesFile), files.add(source, indexesFile), files.write(filepath.Join(beside, ownFolder)))
}

// deployRules runs the Firebase CLI in a folder of its own, for a deployment that the CLI didn't start.
func (d *deployment) deployRules(g *session) {
	folder := filepath.Join(d.temp, "firestore")
	files := sourceFiles{"firebase.json": firebaseJSON(firebaseEntry{Database: d.Config.Database, Rules: rulesFile, Indexes: indexesFile})}
	g.check(errors.Join(files.add(d.Source, rulesFile), files.add(d.Source, indexesFile), files.write(folder)))
	g.run(Command{Program: "firebase", Args: []string{"deploy", "--only", "firestore", "--project", d.Config.Project, "--non-interactive"}, Dir: folder})
}

func (d *deployment) checkFirebaseProject() error {
	switch project := d.Getenv("GCLOUD_PROJECT"); project {
	case d.Config.Project:
		return nil
	case "":
		return errors.New("--hook is for the Firebase CLI, which names its project; run 'firebase deploy', or leave the option out")
	default:
		return fmt.Errorf("the Firebase CLI is deploying to %s, but %s is for %s; run 'firebase deploy --project %[3]s'", project, d.ConfigPath, d.Config.Project)
	}
}

// checkFirebaseEntry refuses a firebase.json that no longer agrees with the
// configuration. The CLI doesn't say which file it read, so every one that runs
// this hook is checked.
func (d *deployment) checkFirebaseEntry() error {
	want, found := entryFor(d.Config, d.ConfigPath), false
	wanted, _ := json.Marshal(want) // can't fail for strings
	runsThisHook := regexp.MustCompile(`--config "?` + regexp.QuoteMeta(d.ConfigPath) + `"? .*--hook`)
	files, _ := filepath.Glob("firebase*.json") // fails only for a bad pattern
	for _, file := range files {
		for i, entry := range readEntries(file) {
			if !runsThisHook.MatchString(fmt.Sprint(entry.Predeploy)) {
				continue
			}
			found = true
			rightFiles := entry.Rules == want.Rules && entry.Indexes == want.Indexes
			if d.Config.Database == sharedDatabase { // it may have the studio's files, but never ours
				rightFiles = !strings.Contains(entry.Rules+entry.Indexes, ownFolder)
			}
			switch missing := !d.database.exists(); {
			case !runsThisHook.MatchString(fmt.Sprint(entry.Postdeploy)):
				return fmt.Errorf("%s lacks coinledger's second hook, so no function would be deployed. Add \"postdeploy\": %q beside its \"predeploy\"", file, want.Postdeploy)
			case cmp.Or(entry.Database, sharedDatabase) != want.Database || !rightFiles || missing && entry.Location != want.Location:
				return fmt.Errorf("%s doesn't agree with %s. Replace coinledger's entry under \"firestore\" with this:\n%s", file, d.ConfigPath, wanted)
			case missing && i > 0:
				return fmt.Errorf("%s lists database %s after another, and the Firebase CLI creates only the first. For the first deployment, run %s",
					file, want.Database, d.commandLine("deploy"))
			}
		}
	}
	if !found {
		return fmt.Errorf("no firebase*.json in this folder has this entry under \"firestore\":\n%s", wanted)
	}
	return nil
}

// stringOrIgnored matches a JSON string, or what the Firebase CLI ignores outside one: a comment or a byte order mark.
var stringOrIgnored = regexp.MustCompile(`("(?:\\.|[^"\\])*")|//.*|/\*(?s:.*?)\*/|\x{FEFF}`)

// readEntries returns nothing for a file that is not the Firebase CLI's.
func readEntries(file string) []firebaseEntry {
	text, _ := os.ReadFile(file)
	text = stringOrIgnored.ReplaceAll(text, []byte("$1"))
	var one struct{ Firestore firebaseEntry }
	var several struct{ Firestore []firebaseEntry }
	if json.Unmarshal(text, &one) == nil {
		return []firebaseEntry{one.Firestore}
	}
	_ = json.Unmarshal(text, &several)
	return several.Firestore
}

// readyForFirebase ends the first hook.
func (d *deployment) readyForFirebase() error {
	if err := writeOwnFolder(d.Source, filepath.Dir(d.ConfigPath)); err != nil || d.database.exists() {
		return err
	}
	return os.WriteFile(d.missingDatabaseNote(), []byte(d.Now().UTC().Format(time.RFC3339)), 0o644)
}

// missingDatabaseNote is the file in which the first hook notes when it found no database.
func (d *deployment) missingDatabaseNote() string {
	return filepath.Join(filepath.Dir(d.ConfigPath), ownFolder, "missing-"+d.Config.Project+"-"+d.databaseLabel())
}

func (d *deployment) databaseWasMissingAt() (at time.Time, noted bool) {
	text, _ := os.ReadFile(d.missingDatabaseNote())
	at, err := time.Parse(time.RFC3339, string(text))
	return at, err == nil
}

func (d *deployment) forgetMissingDatabase(g *session) {
	if g.err == nil && !d.DryRun {
		_ = os.Remove(d.missingDatabaseNote()) // there is usually none
	}
}

// firebaseJustCreated tells the database that the CLI made between the hooks from
// one of the studio's own. A dry run leaves the note too, so the times must agree.
func (d *deployment) firebaseJustCreated(db database) bool {
	at, noted := d.databaseWasMissingAt()
	return noted && db.Location == d.Config.Region && db.CreateTime.Sub(at).Abs() < time.Hour
}

// protectFirebasesDatabase comes before all that could fail or be refused, because
// the CLI creates a database without protection. The first hook does it too: if the
// CLI keeps failing at its own work, it never runs the second.
func (d *deployment) protectFirebasesDatabase(g *session) {
	if d.firebaseJustCreated(d.findDatabase(g)) {
		d.protectDatabase(g)
	}
}

// safeFirebase is the oldest CLI that is known to create no database in a dry run.
var safeFirebase = []int{15, 38, 1}

// checkFirebaseVersion keeps an older CLI away from a missing database. A hook can't
// tell a dry run from a real one, and the database's location can never be changed.
func (d *deployment) checkFirebaseVersion(g *session) {
	if d.database.exists() || g.err != nil {
		return
	}
	out := d.newSession(g.ctx).run(Command{Program: "firebase", Args: []string{"--version"}})
	found := make([]int, len(safeFirebase))
	_, _ = fmt.Sscanf(string(out), "%d.%d.%d", &found[0], &found[1], &found[2]) // no answer counts as too old
	if slices.Compare(found, safeFirebase) < 0 {
		g.refuse("The first deployment needs the Firebase CLI %d.%d.%d or later on your PATH, and 'firebase --version' says %q. "+
			"An older one may create the database even in a dry run, and leave it unprotected. Update it, or run %s",
			safeFirebase[0], safeFirebase[1], safeFirebase[2], bytes.TrimSpace(out), d.commandLine("deploy"))
	}
}
