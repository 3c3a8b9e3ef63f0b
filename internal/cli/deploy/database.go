package deploy

import (
	"cmp"
	"slices"
	"time"
)

// sharedDatabase is the one that also holds the studio's own data, rules and indexes.
const sharedDatabase = "(default)"

const backupRetention = "14d"

type database struct {
	resource
	UID        string    `json:"uid"`
	Type       string    `json:"type"`
	Edition    string    `json:"databaseEdition"`
	Location   string    `json:"locationId"`
	CreateTime time.Time `json:"createTime"`

	newToUs bool // this deployment takes it over, from the Firebase CLI or a restore
}

func (db database) exists() bool { return db.Name != "" }

// databaseClaim marks a database as ours, since a database has no labels. It is
// the title of the IAM condition that opens it to our accounts, and is set before
// the database is created.
func (d *deployment) databaseClaim() string { return "coinledger database " + d.Config.Database }

// databaseLabel is the database's name as a function's label has it. A label
// can't hold parentheses, and a database's name can't hold an underscore.
func (d *deployment) databaseLabel() string {
	if d.Config.Database == sharedDatabase {
		return "_default"
	}
	return d.Config.Database
}

// databaseKey is where the record has the uid of the database that the functions were given.
func (d *deployment) databaseKey() string { return "database-" + hash(d.Config.Database)[:16] }

func (d *deployment) findDatabase(g *session) database {
	for _, db := range ask[[]database](g, "firestore", "databases", "list") {
		if db.id() == d.Config.Database {
			return db
		}
	}
	return database{}
}

func (d *deployment) surveyDatabase(g *session) {
	d.database = d.findDatabase(g)
	d.checkNoDataIsLeftBehind(g)
	if d.Hook == BeforeFirebase {
		g.check(d.checkFirebaseEntry())
		d.checkFirebaseVersion(g)
	}
	name, db := d.Config.Database, &d.database
	switch {
	case !db.exists():
	case db.Type != "FIRESTORE_NATIVE":
		g.refuse("Database %s is not in Firestore's native mode. Name another in %s.", name, d.ConfigPath)
	case db.Edition == "ENTERPRISE": // it indexes no field by itself
		g.refuse("Database %s is of Firestore's Enterprise edition, where every query of coinledger's would scan a collection. "+
			"Name another in %s, and it will be created in the Standard edition.", name, d.ConfigPath)
	case d.firebaseJustCreated(*db) && d.record[d.databaseKey()] == "":
		db.newToUs = true
	case name == sharedDatabase:
	case d.Adopt:
		db.newToUs = true
	default:
		policy := ask[iamPolicy](g, "projects", "get-iam-policy", d.Config.Project)
		if !slices.ContainsFunc(policy.Bindings, func(b binding) bool { return b.Condition.Title == d.databaseClaim() }) {
			g.refuse("Database %s exists and coinledger didn't set it up, so deploying would replace all its rules. "+
				"Name another in %s, or run 'coinledger deploy --adopt-database' if it holds nothing else.", name, d.ConfigPath)
		}
	}
}

// checkNoDataIsLeftBehind refuses to point the functions at a database that lacks what they have stored.
func (d *deployment) checkNoDataIsLeftBehind(g *session) {
	const harm = "balances are gone and old receipts can be credited again"
	name, recorded := d.Config.Database, d.record[d.databaseKey()]
	used := recorded != ""
	// Every region counts, since the region and the database may have been changed together.
	for _, f := range d.deployed {
		other := f.Labels[databaseLabelKey]
		used = used || f.ours()
		switch {
		case !f.ours() || other == d.databaseLabel():
		case d.Only != "":
			g.refuse("%s uses database %s, not %s. All the functions must use one database, so leave out --only.", f.Name, other, name)
		case !d.Adopt:
			g.refuse("%s uses database %s, not %s. In another database, %s. If the data has been moved there, "+
				"run 'coinledger deploy --adopt-database', and delete the functions that it says are left behind.", f.Name, other, name, harm)
		}
	}
	switch {
	case used && !d.database.exists():
		g.refuse("coinledger has been deployed to this project, but database %s doesn't exist. In an empty one, %s. Restore a backup: %s",
			name, harm, manual("backups.md"))
	case recorded != "" && recorded != hash(d.database.UID) && !d.Adopt:
		g.refuse("Database %s has been deleted and created again since the last deployment. If it is empty, %s. "+
			"If it is a restored backup, run 'coinledger deploy --adopt-database': %s", name, harm, manual("backups.md"))
	}
}

func (d *deployment) protectDatabase(g *session) {
	args := []string{"firestore", "databases", "update", "--database=" + d.Config.Database, "--delete-protection"}
	if d.database.newToUs { // later, a studio may turn recovery off to save its cost
		args = append(args, "--enable-pitr")
	}
	g.do(args...)
}

func (d *deployment) createDatabase(g *session) {
	g.do("firestore", "databases", "create", "--database="+d.Config.Database, "--location="+d.Config.Region,
		"--type=firestore-native", "--delete-protection", "--enable-pitr")
	d.database = d.findDatabase(g)
}

// databaseLocation may be wider than a region, such as eur3.
func (d *deployment) databaseLocation() string { return cmp.Or(d.database.Location, d.Config.Region) }

// scheduleBackups leaves any schedule alone, so that a studio can choose its own.
func (d *deployment) scheduleBackups(g *session) {
	database := "--database=" + d.Config.Database
	if len(ask[[]resource](g, "firestore", "backups", "schedules", "list", database)) == 0 {
		g.do("firestore", "backups", "schedules", "create", database, "--recurrence=daily", "--retention="+backupRetention)
	}
}
