package deploy

import (
	"encoding/json"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// index has the same shape in firestore.indexes.json and in gcloud's answers.
type index struct {
	resource
	CollectionGroup string       `json:"collectionGroup"`
	QueryScope      string       `json:"queryScope"`
	Fields          []indexField `json:"fields"`
}

type indexField struct {
	FieldPath   string `json:"fieldPath"`
	Order       string `json:"order"`
	ArrayConfig string `json:"arrayConfig"`
}

// mode is how the field is indexed, in gcloud's words.
func (f indexField) mode() string {
	if f.ArrayConfig != "" {
		return "array-config=" + strings.ToLower(f.ArrayConfig)
	}
	return "order=" + strings.ToLower(f.Order)
}

type fieldOverride struct {
	CollectionGroup string       `json:"collectionGroup"`
	FieldPath       string       `json:"fieldPath"`
	TTL             bool         `json:"ttl"`
	Indexes         []indexField `json:"indexes"`
}

// addIndexes is for the shared database. That has the studio's rules, which the
// Firebase CLI would replace, and the studio's indexes, which it would offer to
// delete. So gcloud adds what firestore.indexes.json requires, and leaves out its
// exemptions. Nothing here waits until an index is built.
func (d *deployment) addIndexes(g *session) {
	var file struct {
		Indexes        []index         `json:"indexes"`
		FieldOverrides []fieldOverride `json:"fieldOverrides"`
	}
	text, err := fs.ReadFile(d.Source, indexesFile)
	if !g.check(err) || !g.check(json.Unmarshal(text, &file)) {
		return
	}
	database := "--database=" + d.Config.Database
	existing := ask[[]index](g, "firestore", "indexes", "composite", "list", database)
	for _, wanted := range file.Indexes {
		if slices.ContainsFunc(existing, wanted.isServedBy) {
			continue
		}
		args := []string{
			"firestore", "indexes", "composite", "create", database, "--collection-group=" + wanted.CollectionGroup,
			"--query-scope=" + strings.ToLower(strings.ReplaceAll(wanted.QueryScope, "_", "-")), "--async",
		}
		for _, field := range wanted.Fields {
			args = append(args, "--field-config=field-path="+field.FieldPath+","+field.mode())
		}
		g.do(args...)
	}
	for _, field := range file.FieldOverrides {
		where := []string{field.FieldPath, "--collection-group=" + field.CollectionGroup, database}
		if field.TTL {
			g.do(slices.Concat([]string{"firestore", "fields", "ttls", "update"}, where, []string{"--enable-ttl", "--async"})...)
		}
		if len(field.Indexes) > 0 {
			addFieldIndexes(g, where, field.Indexes)
		}
	}
}

// isServedBy compares with an index as Firestore lists it: named
// .../collectionGroups/GROUP/indexes/ID, and with the document's name as its last field.
func (wanted index) isServedBy(listed index) bool {
	fields := slices.DeleteFunc(slices.Clone(listed.Fields), func(f indexField) bool { return f.FieldPath == "__name__" })
	return path.Base(path.Dir(path.Dir(listed.Name))) == wanted.CollectionGroup &&
		listed.QueryScope == wanted.QueryScope && slices.Equal(fields, wanted.Fields)
}

// addFieldIndexes has work to do only if the studio has exempted the field, since Firestore indexes every field by itself.
// The studio may have a collection of the same name, so the field keeps the indexes that it has.
func addFieldIndexes(g *session, where []string, wanted []indexField) {
	field := ask[struct {
		IndexConfig struct{ Indexes []index }
	}](g, append([]string{"firestore", "indexes", "fields", "describe"}, where...)...)
	var flags []string
	acrossCollections := false
	for _, i := range field.IndexConfig.Indexes {
		if i.QueryScope == "COLLECTION" && len(i.Fields) > 0 {
			flags = append(flags, "--index="+i.Fields[0].mode())
		} else {
			acrossCollections = true
		}
	}
	had := len(flags)
	for _, w := range wanted {
		if flag := "--index=" + w.mode(); !slices.Contains(flags, flag) {
			flags = append(flags, flag)
		}
	}
	switch {
	case len(flags) == had || g.d.DryRun:
	case acrossCollections:
		g.refuse("The field %s lacks an index that coinledger needs, and gcloud can't add it without removing your collection group's. "+
			"Add this field's indexes from firestore.indexes.json to yours, and deploy again: %s", strings.Join(where, " "), manual("deploy.md#sharing-the-default-database"))
	default:
		g.do(slices.Concat([]string{"firestore", "indexes", "fields", "update", "--async"}, where, flags)...)
	}
}
