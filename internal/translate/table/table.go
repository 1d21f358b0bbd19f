// Package table reads named values, annotations or settings, against a table of rows. The same rows give the problems and the
// reference pages.
package table

import (
	"fmt"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/translate/problem"
)

// Risk is ingress-nginx's grade for an annotation.
type Risk int

// The grades.
const (
	Low Risk = iota
	Medium
	High
	Critical
)

// Risks are the names of the grades, in order.
var Risks = []string{"Low", "Medium", "High", "Critical"}

// Row describes one name.
type Row struct {
	Name    string
	Format  Format
	Default string
	// Setting is the key of spec.config whose value is used in place of Default.
	Setting string
	Risk    Risk
	// Invalid is the effect of an invalid value; when empty, the value is ignored.
	Invalid problem.Effect
	// Guard is set for a name that keeps requests from backends, and tells whether a text turns that guard on. If it does, and the
	// name is misspelt or the value is invalid, requests are rejected.
	Guard func(text string) bool
	// Needs is another name that must be set, and not to false, for this one to be read.
	Needs string
	// Inert is the effect of a name that does nothing here: Same, or Unsupported. Doc then says why.
	Inert problem.Effect
	Doc   string
}

// Asks is the Guard of most rows. Any text turns the guard on, unless it is empty or a way to say no.
func Asks(text string) bool {
	return !slices.Contains([]string{"", "false", "f", "0", "off", "no", "none"}, strings.ToLower(strings.TrimSpace(text)))
}

// Group is the rows of one feature.
type Group struct {
	Title string
	Rows  []Row
}

// Table is all the names of one kind.
type Table struct {
	Groups []Group
	// field is the format of the path of a name's field in its object.
	field string
	rows  map[string]*Row
}

// New makes a table. field has a %s for the name.
func New(field string, groups ...Group) *Table {
	t := &Table{Groups: groups, field: field, rows: map[string]*Row{}}
	for _, group := range groups {
		for i := range group.Rows {
			t.rows[group.Rows[i].Name] = &group.Rows[i]
		}
	}
	return t
}

// At is the same table with another format of the field, as for another prefix of annotations.
func (t *Table) At(field string) *Table { return &Table{Groups: t.Groups, field: field, rows: t.rows} }

// Row is nil for an unknown name.
func (t *Table) Row(name string) *Row { return t.rows[name] }

// Field is the path of a name's field in its object, for a Problem.
func (t *Table) Field(name string) string { return fmt.Sprintf(t.field, name) }
