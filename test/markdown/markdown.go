// Package markdown reads the repository's Markdown pages as GitHub does, for the tests that keep the manual true.
package markdown

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/text"
	"golang.org/x/net/html"
)

// Page is one Markdown file.
type Page struct {
	// Name is the path from the top of the repository, with slashes.
	Name   string
	Blocks []Block
	// Links are the destinations of links and images, whether written in Markdown or in HTML.
	Links   []string
	Anchors map[string]bool
}

// Block is a code block. Its Language is empty if it names none.
type Block struct {
	Language, Text string
	// Line is the number of the first line of Text.
	Line int
}

// untracked are Git's own folder and those of .gitignore.
var untracked = []string{".git", "bin", "dist", "out"}

// Files lists the files of a checkout, without what a build leaves there.
func Files(checkout fs.FS) (names []string, err error) {
	err = fs.WalkDir(checkout, ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case slices.Contains(untracked, name) && entry.IsDir():
			return fs.SkipDir
		case entry.Type().IsRegular():
			names = append(names, name)
		}
		return nil
	})
	return names, err
}

// Pages reads every Markdown file of a checkout.
func Pages(checkout fs.FS) ([]Page, error) {
	names, err := Files(checkout)
	if err != nil {
		return nil, err
	}
	var pages []Page
	for _, name := range names {
		if path.Ext(name) != ".md" {
			continue
		}
		source, err := fs.ReadFile(checkout, name)
		if err != nil {
			return nil, err
		}
		page, err := Parse(name, source)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		pages = append(pages, page)
	}
	return pages, nil
}

// Parse reads one page. Links and anchors come from the rendered HTML, where both syntaxes look the same.
func Parse(name string, source []byte) (Page, error) {
	github := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(renderer.WithUnsafe()))
	tree := github.Parser().Parse(text.NewReader(source))
	var rendered bytes.Buffer
	if err := github.Renderer().Render(&rendered, source, tree); err != nil {
		return Page{}, err
	}
	document, err := html.Parse(&rendered)
	if err != nil {
		return Page{}, err
	}
	page := Page{Name: name, Blocks: blocks(tree, source), Anchors: map[string]bool{}}
	for node := range document.Descendants() {
		if node.Type == html.ElementNode {
			page.addElement(node)
		}
	}
	return page, nil
}

func blocks(node ast.Node, source []byte) (found []Block) {
	if kind := node.Kind(); (kind == ast.KindFencedCodeBlock || kind == ast.KindCodeBlock) && node.Lines().Len() > 0 {
		block := Block{Text: string(node.Lines().Value(source)), Line: 1 + bytes.Count(source[:node.Lines().At(0).Start], []byte("\n"))}
		if fenced, ok := node.(*ast.FencedCodeBlock); ok {
			block.Language = string(fenced.Language(source))
		}
		return []Block{block}
	}
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		found = append(found, blocks(child, source)...)
	}
	return found
}

func (p *Page) addElement(element *html.Node) {
	for _, attribute := range element.Attr {
		switch attribute.Key {
		case "href", "src", "srcset":
			p.Links = append(p.Links, attribute.Val)
		case "id", "name":
			p.Anchors[attribute.Val] = true
		}
	}
	if !slices.Contains([]string{"h1", "h2", "h3", "h4", "h5", "h6"}, element.Data) {
		return
	}
	var heading strings.Builder
	for node := range element.Descendants() {
		if node.Type == html.TextNode {
			heading.WriteString(node.Data)
		}
	}
	// The second heading with the same words gets "-1", the third "-2".
	first := slug(heading.String())
	anchor := first
	for n := 1; p.Anchors[anchor]; n++ {
		anchor = fmt.Sprintf("%s-%d", first, n)
	}
	p.Anchors[anchor] = true
}

// slug is GitHub's anchor for a heading: lower case, a hyphen for each space, and no other punctuation but - and _.
func slug(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-', unicode.In(r, unicode.Letter, unicode.Mark, unicode.Nd, unicode.Pc):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
