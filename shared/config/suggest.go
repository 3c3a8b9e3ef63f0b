package config

import (
	"fmt"
	"slices"
	"strings"
)

// suggest says how to mend an unknown key.
func suggest(key string, known []string) string {
	switch {
	case key != "" && strings.Trim(key, "0123456789") == "": // {paid: 1,000} has the keys paid and 000
		return "write numbers in plain digits, without commas"
	case strings.Contains(key, ":"):
		return "put a space after the colon"
	}
	key = strings.ToLower(key[:min(len(key), 64)])
	distanceTo := func(name string) int { return editDistance(key, strings.ToLower(name)) }
	nearest := slices.MinFunc(known, func(a, b string) int { return distanceTo(a) - distanceTo(b) })
	if distanceTo(nearest) <= len(nearest)/2 {
		return fmt.Sprintf("did you mean %s?", nearest)
	}
	return "check its indentation, or use one of " + strings.Join(known, ", ")
}

// editDistance counts the insertions, deletions and changes that turn a into b.
func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
