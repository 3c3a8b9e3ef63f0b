// Package sheet reads a table as spreadsheets and databases save it: CSV with any
// common separator, or JSON Lines. It knows no columns but the one that a caller
// names as the key. Where text could be read in two ways, it refuses it and says why.
package sheet

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLineBytes = 1 << 20
	maxTitleRows = 50
)

// Row is one row's values as text. A JSON array or object stays JSON text.
type Row struct {
	Line  int
	Cells map[string]string // by the column's name in the file
	// pointIsDecimal is set where a comma can't be the decimal mark: in JSON, and
	// in CSV that is separated by commas.
	pointIsDecimal bool
}

// Read calls visit for each row that isn't empty. The header is the first row
// that has the key column. Errors call a row by noun, such as "player".
func Read(file io.Reader, key, noun string, visit func(Row) error) error {
	lines := bufio.NewScanner(transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	lines.Buffer(nil, maxLineBytes)
	in := &lineReader{lines: lines, noun: noun}
	lines.Split(in.scanLine)
	var titles []string
	for in.next() && in.number <= maxTitleRows {
		switch text := strings.TrimSpace(lines.Text()); {
		case text == "[" || strings.HasPrefix(text, "[{"):
			return fmt.Errorf("line %d starts a JSON array; save the file as JSON Lines, with one object a line, or convert it with jq -c '.[]'", in.number)
		// A first object with something before it must fail as JSON, and not be skipped as a title.
		case strings.HasPrefix(text, "{") || strings.Contains(text, `"`+key+`":`):
			return readJSONLines(in, visit)
		}
		for _, separator := range ",;\t" {
			header, err := newCSV(strings.NewReader(lines.Text()), separator).Read()
			keyColumn := slices.IndexFunc(header, func(name string) bool { return Simplify(name) == Simplify(key) })
			if err != nil || keyColumn < 0 {
				continue
			}
			if i := slices.IndexFunc(titles, func(line string) bool { return looksLikeRow(line, separator, len(header), keyColumn) }); i >= 0 {
				return fmt.Errorf("line %d looks like a %s, but the header is below it, on line %d; make the header the first line", i+1, noun, in.number)
			}
			return readCSV(in, separator, header, visit)
		}
		titles = append(titles, lines.Text())
	}
	if err := in.err(); err != nil {
		return err
	}
	return fmt.Errorf("the file has no header row with the column %s; save it as uncompressed CSV, or as JSON Lines with one object a line", key)
}

// looksLikeRow tells a row from a title, since sorting a sheet can put rows
// above the header. It has every column, a key of one word, and a number.
func looksLikeRow(line string, separator rune, columns, keyColumn int) bool {
	cells, err := newCSV(strings.NewReader(line), separator).Read()
	if err != nil || len(cells) != columns {
		return false
	}
	key := cells[keyColumn]
	if len(strings.Fields(key)) != 1 || strings.HasSuffix(key, ":") || footer.MatchString(key) {
		return false
	}
	return slices.ContainsFunc(slices.Delete(cells, keyColumn, keyColumn+1), withPoint.MatchString)
}

// lineReader counts lines and bounds their length. As an io.Reader it gives the lines that are left.
type lineReader struct {
	lines        *bufio.Scanner
	noun         string
	number       int
	unterminated bool // the file ended in the last line that was read, with no line break
	rest         bytes.Buffer
}

// scanLine also ends a line at a lone carriage return, as Excel's "CSV (Macintosh)" does.
func (r *lineReader) scanLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	i := bytes.IndexAny(data, "\r\n")
	if i >= 0 && i+1 < len(data) && data[i] == '\r' && data[i+1] != '\n' {
		return i + 1, data[:i], nil
	}
	r.unterminated = atEOF && i < 0 && len(data) > 0
	return bufio.ScanLines(data, atEOF)
}

func (r *lineReader) next() bool {
	r.number++
	return r.lines.Scan()
}

func (r *lineReader) err() error {
	if errors.Is(r.lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than 1 MiB; put each %s on its own line", r.number, r.noun)
	}
	return r.lines.Err()
}

func (r *lineReader) Read(p []byte) (int, error) {
	if r.rest.Len() == 0 && r.next() {
		r.rest.Write(r.lines.Bytes())
		r.rest.WriteByte('\n')
	} else if err := r.err(); err != nil {
		return 0, err
	}
	return r.rest.Read(p)
}

func newCSV(r io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

func readCSV(in *lineReader, separator rune, header []string, visit func(Row) error) error {
	reader, headerLine := newCSV(in, separator), in.number
	for i, name := range header {
		if header[i] = strings.TrimSpace(name); header[i] != "" && slices.Contains(header[:i], header[i]) {
			return fmt.Errorf("line %d: the column %q stands twice; remove one", headerLine, header[i])
		}
	}
	for {
		record, err := reader.Read()
		if broken, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("line %d: %w; check the quotes", headerLine+broken.StartLine, broken.Err)
		} else if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		// A large export comes in parts, and joining them repeats the header.
		if strings.TrimSpace(strings.Join(record, "")) == "" || slices.Equal(record, header) {
			continue
		}
		line, _ := reader.FieldPos(0)
		r := Row{Line: headerLine + line, Cells: map[string]string{}, pointIsDecimal: separator == ','}
		for i := range max(len(header), len(record)) {
			var name, value string
			if i < len(header) {
				name = header[i]
			}
			if i < len(record) {
				value = strings.TrimSpace(record[i])
			} else if name != "" && in.unterminated { // a spreadsheet may leave out a row's last empty cells, but it ends the line
				return fmt.Errorf("line %d ends the file before the column %s; the file may have been cut off, so export it again, or end the line", r.Line, name)
			}
			if name != "" {
				r.Cells[name] = value
			} else if value != "" {
				return fmt.Errorf("line %d: the value %.60q is in column %d, which has no name; name it, or put quotes around a value that holds %q", r.Line, value, i+1, separator)
			}
		}
		if err := visit(r); err != nil {
			return err
		}
	}
}

func readJSONLines(in *lineReader, visit func(Row) error) error {
	for more := true; more; more = in.next() {
		text := bytes.TrimSpace(in.lines.Bytes())
		if len(text) == 0 {
			continue
		}
		cells, ok := Object(string(text))
		if !ok {
			return fmt.Errorf("line %d is not one whole JSON object; write each %s on one line, with no comma after it", in.number, in.noun)
		}
		if err := visit(Row{Line: in.number, Cells: cells, pointIsDecimal: true}); err != nil {
			return err
		}
	}
	return in.err()
}

// Simplify makes the column names "Account Token", "account_token" and "accountToken" the same.
func Simplify(name string) string {
	return separators.Replace(strings.ToLower(strings.TrimSpace(name)))
}

var separators = strings.NewReplacer(" ", "", "_", "", "-", "")
