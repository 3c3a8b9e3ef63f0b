// Package manual_test checks that the manual agrees with itself and with the code that points into it.
package manual_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var repository = os.DirFS("../../..")

var (
	codeBlock    = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	heading      = regexp.MustCompile(`(?m)^#+ (.+)$`)
	punctuation  = regexp.MustCompile(`[^\pL\pN _-]`)
	markdownLink = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	// Source names a page by its path, which may end a URL, or through the deployment's function manual.
	mention = regexp.MustCompile(`(?:\bdocs/|\bmanual\(")([\w-]+\.md(?:#[\w-]+)?)`)
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(repository, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// files lists the repository's own files that have one of these extensions.
func files(t *testing.T, extensions ...string) (names []string) {
	t.Helper()
	generated := []string{".git", ".dart_tool", "node_modules", "dist", "bin", "obj"}
	err := fs.WalkDir(repository, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains(generated, entry.Name()):
			return fs.SkipDir
		case !entry.IsDir() && slices.Contains(extensions, path.Ext(name)):
			names = append(names, name)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return names
}

func prose(t *testing.T, page string) string {
	t.Helper()
	return codeBlock.ReplaceAllString(read(t, page), "")
}

// links gives the targets of a page's links within the repository, as paths from its root.
func links(t *testing.T, page string) (targets []string) {
	t.Helper()
	for _, match := range markdownLink.FindAllStringSubmatch(prose(t, page), -1) {
		switch target := match[1]; {
		case strings.HasPrefix(target, "#"):
			targets = append(targets, page+target)
		case !strings.Contains(target, "://"):
			targets = append(targets, path.Join(path.Dir(page), target))
		}
	}
	return targets
}

// exists reports whether the target's file is there, with a heading that GitHub gives the target's anchor.
func exists(t *testing.T, target string) bool {
	t.Helper()
	name, anchor, hasAnchor := strings.Cut(target, "#")
	if _, err := fs.Stat(repository, name); err != nil {
		return false
	}
	return !hasAnchor || slices.ContainsFunc(heading.FindAllStringSubmatch(prose(t, name), -1), func(match []string) bool {
		return strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") == anchor
	})
}

func TestEveryLinkBetweenPagesLeadsSomewhere(t *testing.T) {
	for _, page := range files(t, ".md") {
		for _, target := range links(t, page) {
			if !exists(t, target) {
				t.Errorf("%s links to %s, which doesn't exist", page, target)
			}
		}
	}
}

// An alert's link is put together from its name, so TestWhichAlertsFire checks those.
func TestEveryPageThatTheSourceNamesExists(t *testing.T) {
	found := 0
	for _, name := range files(t, ".go", ".ts", ".tsx", ".js", ".html", ".dart", ".cs", ".sh", ".yaml", ".json", ".rules") {
		for _, match := range mention.FindAllStringSubmatch(read(t, name), -1) {
			found++
			if !exists(t, "docs/"+match[1]) {
				t.Errorf("%s names docs/%s, which doesn't exist", name, match[1])
			}
		}
	}
	if found == 0 {
		t.Error("no source file names a page, so this test is looking in the wrong place")
	}
}

func TestEveryPageIsInATableOfContents(t *testing.T) {
	listed := slices.Concat(links(t, "README.md"), links(t, "CONTRIBUTING.md"), links(t, "docs/clients.md"))
	for _, page := range files(t, ".md") {
		if path.Dir(page) == "docs" && !slices.Contains(listed, page) {
			t.Errorf("neither README.md, CONTRIBUTING.md nor the list of clients links to %s", page)
		}
	}
}
