package sheet

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"
	"unicode"
)

var (
	footer = regexp.MustCompile(`(?i)^((grand |sub)?totals?|sum|summe|合計|합계):?$|^\(\d+ rows?\)$|^\x60{3}|^#\s`)
	// What databases write for an empty value.
	null = regexp.MustCompile(`^((?i:null|\(null\))|\\N)$`)
	// What a script or a formula writes when it has no value, perhaps through a mistake.
	placeholder = regexp.MustCompile(`^(None|NaN|nan|undefined|nil|<nil>|<NA>|(?i:#?n/a)|#[A-Z/0]+[!?]|\[object Object\])$`)
	// A time with its zone, as in RFC 3339 or as SQL databases write it.
	zonedTime = regexp.MustCompile(`(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d(?:\.\d+)?) ?(?:UTC|Z|([+-]\d\d)(?::?(\d\d))?)\b`)
)

// IsNull reports whether a cell has a database's word for an empty value.
func IsNull(text string) bool { return null.MatchString(text) }

// CheckKey refuses a key cell that doesn't name a row.
func CheckKey(text string) error {
	if footer.MatchString(text) {
		return errors.New("this looks like a row of totals or a note; remove it")
	}
	return CheckID(text)
}

// CheckID refuses an id that was lost or damaged on its way through a database, a spreadsheet or an editor.
func CheckID(id string) error {
	switch {
	case IsNull(id) || placeholder.MatchString(id):
		return errors.New("it stands for a missing value, and is not an id; correct it or leave it out")
	case scientific.MatchString(id):
		return errors.New("a spreadsheet has turned it into a number and lost digits; format the column as text, and export it again from the source")
	case strings.ContainsAny(id, `[]{}"`) || strings.Trim(id, "'") != id:
		return errors.New("an id has a stray bracket or quote; remove that")
	case strings.ContainsRune(id, unicode.ReplacementChar):
		return errors.New("it is not UTF-8; save the file as CSV UTF-8")
	case strings.ContainsFunc(id, func(r rune) bool { return !unicode.IsGraphic(r) }):
		return errors.New("it holds an invisible character; remove that")
	}
	return nil
}

// Object reads a cell that holds one JSON object, as cells of its own.
func Object(text string) (cells map[string]string, ok bool) {
	var members map[string]json.RawMessage
	if !strings.HasPrefix(text, "{") || json.Unmarshal([]byte(text), &members) != nil {
		return nil, false
	}
	cells = make(map[string]string, len(members))
	for name, value := range members {
		cells[name] = cellText(value)
	}
	return cells, true
}

// cellText writes a JSON value as it would stand in a CSV cell.
func cellText(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil { // it is neither a string nor null
		return string(value)
	}
	return strings.TrimSpace(text)
}

// List reads a cell that holds several values. That is a JSON array, the same
// with single quotes, or words between white space and any of the separators.
func List(text, separators string) (values []string) {
	if _, ok := Object(text); ok && text != "{}" {
		return []string{text}
	}
	quoted := text
	if !strings.Contains(text, `"`) {
		quoted = strings.ReplaceAll(text, "'", `"`)
	}
	var elements []json.RawMessage
	switch {
	case strings.HasPrefix(text, "[") && json.Unmarshal([]byte(quoted), &elements) == nil:
		for _, element := range elements {
			if value := cellText(element); value != "" {
				values = append(values, value)
			}
		}
		return values
	case placeholder.MatchString(text) || scientific.MatchString(text): // with a decimal comma it would pass as two ids
		return []string{text}
	case strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]"), strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}"):
		text = text[1 : len(text)-1]
	}
	return strings.FieldsFunc(inRFC3339(text), func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(separators, r) })
}

// Time reads a time that names its zone, such as "2027-02-01T00:00:00Z" or "2027-02-01 00:00:00 UTC".
func Time(text string) (time.Time, error) {
	t, err := time.Parse(time.RFC3339, inRFC3339(text))
	if t = t.UTC(); err != nil || t.Year() < 1970 || t.Year() > 9999 {
		return time.Time{}, errors.New("write the date with its time and zone, as in 2027-02-01T00:00:00Z")
	}
	return t.Truncate(time.Millisecond), nil
}

// inRFC3339 rewrites each time in a text in the form that has no spaces.
func inRFC3339(text string) string {
	return zonedTime.ReplaceAllStringFunc(text, func(found string) string {
		parts := zonedTime.FindStringSubmatch(found)
		return parts[1] + "T" + parts[2] + cmp.Or(parts[3], "+00") + ":" + cmp.Or(parts[4], "00")
	})
}
