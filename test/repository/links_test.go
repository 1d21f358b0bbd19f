package repository

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"tidegate.dev/tidegate/test/markdown"
	"tidegate.dev/tidegate/test/programs"
)

func TestLinksResolve(t *testing.T) {
	for _, problem := range readManual(t, os.DirFS(programs.Checkout())).brokenLinks() {
		t.Error(problem)
	}
}

func TestEveryPageIsReachableFromTheREADME(t *testing.T) {
	for _, name := range readManual(t, os.DirFS(programs.Checkout())).unreachable() {
		t.Errorf("no chain of links leads from README.md to %s", name)
	}
}

func TestSourcesNamePagesThatExist(t *testing.T) {
	for _, problem := range readManual(t, os.DirFS(programs.Checkout())).brokenMentions(t) {
		t.Error(problem)
	}
}

func TestLinkChecksFindEachKindOfMistake(t *testing.T) {
	const docs = "docs" // Spelt apart, or this file would name pages that do not exist.
	checkout := fstest.MapFS{}
	for name, text := range map[string]string{
		"README.md": "# Top\n[a](#top) [b](guide) [c](/main.go#L1) [d](https://example.com/gone.md) `[e](code.md)`\n" +
			"[f](guide/a%20b.md#a-pods-ca--key_file) [g](guide/a%20b.md#twice-1) [h](guide/a%20b.md#kept)\n\n" +
			"| x |\n|---|\n| [i](gone.md) |\n\n![j](gone.png) <img src=\"gone.svg\"> [k][ref] [l](Main.go) [m](../main.go)\n" +
			"[n](guide/a%20b.md#comment) [o](main.go#top) [p](out/built.md)\n\n[ref]: #bottom\n",
		"guide/README.md":   "[up](../README.md)",
		"guide/a b.md":      "## A pod's CA & `key_file`\n## Twice\n## Twice\n<a name=\"kept\"></a>\n\n```sh\n# comment\n```\n",
		docs + "/island.md": "# Island\n[self](island.md)",
		"out/built.md":      "[a](gone.md)",
		"main.go": "// " + docs + "/island.md#island, " + docs + "/island.md#sea, ../" + docs + "/gone.md and " +
			"https://example.com/" + docs + "/theirs.md.",
	} {
		checkout[name] = &fstest.MapFile{Data: []byte(text)}
	}
	m := readManual(t, checkout)
	got := [][]string{m.brokenLinks(), m.unreachable(), m.brokenMentions(t)}
	want := [][]string{{
		"README.md: gone.md: there is no such file",
		"README.md: gone.png: there is no such file",
		"README.md: gone.svg: there is no such file",
		"README.md: #bottom: there is no such anchor",
		"README.md: Main.go: there is no such file",
		"README.md: ../main.go: there is no such file",
		"README.md: guide/a%20b.md#comment: there is no such anchor",
		"README.md: main.go#top: there is no such anchor",
		"README.md: out/built.md: there is no such file",
	}, {
		docs + "/island.md",
	}, {
		"main.go: " + docs + "/island.md#sea: there is no such anchor",
		"main.go: " + docs + "/gone.md: there is no such file",
	}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// manual is the pages of a checkout, and all that they can link to.
type manual struct {
	checkout fs.FS
	files    []string
	pages    []markdown.Page
	// exists has every file and folder. Unlike some file systems, it minds the letter case.
	exists map[string]bool
	byName map[string]markdown.Page
}

func readManual(t *testing.T, checkout fs.FS) manual {
	t.Helper()
	files, err := markdown.Files(checkout)
	must(t, err)
	pages, err := markdown.Pages(checkout)
	must(t, err)
	m := manual{checkout: checkout, files: files, pages: pages, exists: map[string]bool{}, byName: map[string]markdown.Page{}}
	for _, name := range files {
		for ; !m.exists[name]; name = path.Dir(name) {
			m.exists[name] = true
		}
	}
	for _, page := range pages {
		m.byName[page.Name] = page
	}
	if len(m.byName["README.md"].Links) == 0 {
		t.Fatal("README.md has no links")
	}
	return m
}

var lineAnchor = regexp.MustCompile(`^L\d+(-L\d+)?$`)

// follow returns the file that a link in the file `from` leads to, or "" if it leads to another site.
func (m manual) follow(from, link string) (string, error) {
	address, err := url.Parse(link)
	if err != nil || address.Scheme != "" || address.Host != "" {
		return "", err
	}
	target := path.Join(path.Dir(from), address.Path)
	if address.Path == "" {
		target = from
	} else if path.IsAbs(address.Path) {
		target = path.Join(".", address.Path)
	}
	if !m.exists[target] {
		return "", fmt.Errorf("%s: there is no such file", link)
	}
	if readme := path.Join(target, "README.md"); m.exists[readme] {
		target = readme // GitHub shows it under the folder's listing.
	}
	page, isPage := m.byName[target]
	if anchor := address.Fragment; anchor == "" || page.Anchors[anchor] || !isPage && lineAnchor.MatchString(anchor) {
		return target, nil
	}
	return target, fmt.Errorf("%s: there is no such anchor", link)
}

func (m manual) brokenLinks() (problems []string) {
	for _, page := range m.pages {
		for _, link := range page.Links {
			if _, err := m.follow(page.Name, link); err != nil {
				problems = append(problems, fmt.Sprintf("%s: %v", page.Name, err))
			}
		}
	}
	return problems
}

func (m manual) unreachable() (names []string) {
	reached := map[string]bool{}
	var visit func(name string)
	visit = func(name string) {
		if reached[name] {
			return
		}
		reached[name] = true
		for _, link := range m.byName[name].Links {
			target, _ := m.follow(name, link) // brokenLinks reports the error.
			visit(target)
		}
	}
	visit("README.md")
	for _, page := range m.pages {
		// GitHub itself shows the templates in .github.
		if !reached[page.Name] && !strings.HasPrefix(page.Name, ".github/") {
			names = append(names, page.Name)
		}
	}
	return names
}

// mention is the path of a page under docs/, unless it is the end of a longer path, such as another project's URL.
var mention = regexp.MustCompile(`(?:^|[^\w/.-])(?:\.\./)*(docs/[\w/-]+\.md(?:#[\w-]+)?)`)

// brokenMentions looks at every file that is not a page: comments, messages, scripts and manifests.
func (m manual) brokenMentions(t *testing.T) (problems []string) {
	t.Helper()
	for _, name := range m.files {
		if path.Ext(name) == ".md" {
			continue
		}
		text, err := fs.ReadFile(m.checkout, name)
		must(t, err)
		for _, match := range mention.FindAllSubmatch(text, -1) {
			if _, err := m.follow("README.md", string(match[1])); err != nil {
				problems = append(problems, fmt.Sprintf("%s: %v", name, err))
			}
		}
	}
	return problems
}
