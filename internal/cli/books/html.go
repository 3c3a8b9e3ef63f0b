package books

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math/big"
	"regexp"

	"github.com/coinledger/coinledger/internal/cli/console"
)

//go:embed report.html
var pageText string

var page = template.Must(template.New("report").Funcs(template.FuncMap{"cell": cell}).Parse(pageText))

var lastThreeDigits = regexp.MustCompile(`((?:^|[ -])\d+)(\d{3})\b`)

// cell separates the thousands in amounts, and leaves names as they are.
func cell(value any) string {
	text := fmt.Sprint(value)
	switch value.(type) {
	case int64, *big.Int, Value, figure:
		for lastThreeDigits.MatchString(text) {
			text = lastThreeDigits.ReplaceAllString(text, "$1,$2")
		}
	}
	return text
}

// bar is a stretch of a chart's row, in percent of its width.
type bar struct {
	Start, Width float64
	Negative     bool
}

// chart draws each row's number from a common zero line. Floats only place the bars.
func (s *section) chart() (bars []bar) {
	var low, high float64
	var numbers []float64
	for _, exact := range s.bars {
		if exact == nil {
			return nil
		}
		n, _ := new(big.Float).SetInt(exact).Float64()
		numbers, low, high = append(numbers, n), min(low, n), max(high, n)
	}
	scale := 100 / max(high-low, 1)
	for _, n := range numbers {
		bars = append(bars, bar{(min(n, 0) - low) * scale, max(n, -n) * scale, n < 0})
	}
	return bars
}

// WriteHTML writes one page that needs no other file and no script.
func (r *Report) WriteHTML(to io.Writer) error {
	type charted struct {
		console.Table
		Bars []bar
	}
	var sections []charted
	for _, s := range r.sections() {
		sections = append(sections, charted{s.Table, s.chart()})
	}
	return page.Execute(to, map[string]any{"Project": r.Project, "Period": r.Period, "Summary": r.summary().Rows, "Sections": sections, "Note": r.Note})
}
