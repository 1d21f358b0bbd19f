package table

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/object"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/value"
)

// Values are the valid values of one object, over their defaults.
type Values struct {
	Problems []problem.Problem

	table *Table
	obj   object.Ref
	given map[string]string
	// misspelt has the texts of unknown names, under the rows that they most likely stand for.
	misspelt map[string]string
	valid    map[string]string
	rejected map[string]bool
	fleet    *Values
}

// Read checks what an object has given. fleet holds the values that rows name as their Setting.
func (t *Table) Read(obj object.Ref, given map[string]string, fleet *Values) *Values {
	v := &Values{
		table: t, obj: obj, given: given, fleet: fleet,
		misspelt: map[string]string{}, valid: map[string]string{}, rejected: map[string]bool{},
	}
	var dependent []*Row
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch row := t.rows[name]; {
		case row == nil:
			v.unknown(name)
		case row.Needs != "":
			dependent = append(dependent, row)
		default:
			v.read(row, given[name])
		}
	}
	for _, row := range dependent {
		if v.isOn(row.Needs) {
			v.read(row, given[row.Name])
		} else if !v.rejected[row.Needs] {
			v.Report(row.Name, problem.NoEffect, problem.Same, "it does nothing without "+row.Needs, "set "+row.Needs+" too, or remove it")
		}
	}
	return v
}

func (v *Values) unknown(name string) {
	row, fix := v.table.Nearest(name), "remove it"
	if row != nil {
		fix = "write " + row.Name + ", if that is what you meant"
	}
	if v.table.Misspelt(name) == nil || !v.Misnamed(row, v.given[name]) {
		v.Report(name, problem.UnknownName, problem.Same, "this name is unknown, and ignored", fix)
		return
	}
	v.Report(name, problem.UnknownName, problem.Refused, "this name is unknown and looks like a misspelt access control, so "+v.consequence(problem.Refused), fix+", or remove it")
}

// Misnamed records a text that was meant for a row but was given under another name. It reports whether a guard is lost by
// that.
func (v *Values) Misnamed(row *Row, text string) bool {
	if strings.TrimSpace(v.given[row.Name]) != "" || strings.TrimSpace(text) == "" {
		return false
	}
	v.misspelt[row.Name] += text
	if row.Guard == nil || !row.Guard(text) {
		return false
	}
	v.rejected[row.Name] = true
	return true
}

func (v *Values) isOn(name string) bool {
	on, err := strconv.ParseBool(v.String(name))
	return on || err != nil && v.String(name) != ""
}

func (v *Values) read(row *Row, text string) {
	switch {
	case row.Inert == problem.Same:
		v.Report(row.Name, problem.NoEffect, problem.Same, "it does nothing: "+row.Doc, "remove it")
	case row.Inert != "" && strings.TrimSpace(text) != row.Default && text != "":
		v.Report(row.Name, problem.NotSupported, row.Inert, "it is not supported: "+row.Doc, "remove it")
	case row.Inert != "":
	case strings.TrimSpace(text) == "":
		v.Report(row.Name, problem.NoEffect, problem.Same, "it is empty, and ignored", "give it a value, or remove it")
	default:
		invalid := row.Format.Check(text)
		if invalid != nil && invalid.Upstream != value.UsedToAccept {
			v.Reject(row.Name, invalid)
			return
		}
		if invalid != nil {
			v.Report(row.Name, problem.AcceptedHere, problem.Differs, invalid.Reason, invalid.Fix)
		}
		v.valid[row.Name] = strings.TrimSpace(text)
	}
}

// Reject forgets a value, and reports its problem with the row's effect.
func (v *Values) Reject(name string, invalid *value.Problem) {
	v.Forget(name)
	effect := cmp.Or(v.row(name).Invalid, problem.Same)
	if effect == problem.Same && v.AsksGuard(name) {
		effect = problem.Refused
	}
	if effect == problem.Same && invalid.Upstream == value.Passes {
		effect = problem.Differs
	}
	v.Report(name, problem.InvalidValue, effect, invalid.Reason+", so "+v.consequence(effect), invalid.Fix)
}

// Forget counts a value as rejected, and reports nothing.
func (v *Values) Forget(name string) {
	delete(v.valid, name)
	v.rejected[name] = true
}

func (v *Values) consequence(effect problem.Effect) string {
	switch effect {
	case problem.Dropped:
		return "the " + v.obj.Kind + " is not served"
	case problem.Refused:
		return "requests are rejected"
	default:
		return "it is ignored"
	}
}

// RejectRequests reports a broken security setting, for which the object's requests are rejected.
func (v *Values) RejectRequests(name string, cause problem.Cause, reason, fix string) {
	v.rejected[name] = true
	v.Problems = slices.DeleteFunc(v.Problems, func(p problem.Problem) bool { return p.Cause == problem.NoEffect && p.Field == v.table.Field(name) })
	v.Report(name, cause, problem.Refused, reason+", so "+v.consequence(problem.Refused), fix)
}

// Report adds a problem with a name's value.
func (v *Values) Report(name string, cause problem.Cause, effect problem.Effect, reason, fix string) {
	v.Problems = append(v.Problems, problem.Problem{
		Object: v.obj, Field: v.table.Field(name), Cause: cause, Reason: reason, Fix: fix, Effect: effect,
	})
}

func (v *Values) row(name string) *Row {
	row := v.table.rows[name]
	if row == nil {
		panic("no row for " + name)
	}
	return row
}

// Has reports whether the object itself gave a valid value.
func (v *Values) Has(name string) bool { return v.valid[v.row(name).Name] != "" }

// IsDefault reports whether neither the object nor its fleet gave a valid value.
func (v *Values) IsDefault(name string) bool {
	setting := v.row(name).Setting
	return !v.Has(name) && (setting == "" || v.fleet.IsDefault(setting))
}

// IsEmpty reports whether the object has the name, with no value.
func (v *Values) IsEmpty(name string) bool {
	text, given := v.given[name]
	return given && strings.TrimSpace(text) == ""
}

// Rejected reports whether the object gave a value that could not be used.
func (v *Values) Rejected(name string) bool { return v.rejected[v.row(name).Name] }

// AnyRejected reports whether any value could not be used.
func (v *Values) AnyRejected() bool { return len(v.rejected) > 0 }

// Meant is the object's text for a name, even if it is invalid or the name is misspelt.
func (v *Values) Meant(name string) string {
	return strings.TrimSpace(cmp.Or(v.misspelt[name], v.given[name]))
}

// AsksGuard reports whether the text that Meant gives would turn a guard on.
func (v *Values) AsksGuard(name string) bool {
	guard := v.row(name).Guard
	return guard != nil && guard(v.Meant(name))
}

// LostGuard reports whether the object asks for any guard with a value that could not be used.
func (v *Values) LostGuard() bool {
	for name := range v.rejected {
		if v.table.rows[name] != nil && v.AsksGuard(name) {
			return true
		}
	}
	return false
}

// InDoubt reports whether the object seems to turn a name on, with an invalid value or under a misspelling.
func (v *Values) InDoubt(name string) bool { return !v.Has(name) && Asks(v.Meant(name)) }

// Lacks is called when needed is unset. It rejects requests if any of names is given, since each is part of a guard that cannot
// work without needed: auth-secret without auth-type would otherwise leave the backend open.
func (v *Values) Lacks(needed string, names ...string) {
	for _, name := range names {
		if Asks(v.Meant(name)) && !v.rejected[needed] {
			v.RejectRequests(name, problem.InvalidValue, "it cannot restrict access without "+needed, "set "+needed+" too, or remove it")
			v.rejected[needed], v.misspelt[needed] = true, v.Meant(name)
		}
	}
}

// String is the value in force.
func (v *Values) String(name string) string {
	if text, ok := v.valid[name]; ok {
		return text
	}
	row := v.row(name)
	if row.Setting != "" {
		return v.fleet.String(row.Setting)
	}
	return row.Default
}

// Bool is the value in force, which may also be spelt "on".
func (v *Values) Bool(name string) bool {
	on, _ := strconv.ParseBool(v.String(name))
	return on || v.String(name) == "on"
}

// OnOff is Bool in NGINX's spelling.
func (v *Values) OnOff(name string) string {
	if v.Bool(name) {
		return "on"
	}
	return "off"
}

// Int is the value in force, or zero if there is none.
func (v *Values) Int(name string) int {
	if v.String(name) == "" {
		return 0
	}
	number, _ := value.ParseInt(v.String(name))
	return number
}

// Digits is Int as text.
func (v *Values) Digits(name string) string { return strconv.Itoa(v.Int(name)) }

// Size is the value in force, or zero if there is none.
func (v *Values) Size(name string) value.Size {
	size, _ := value.ParseSize(v.String(name))
	return size
}

// List is the entries of the value in force.
func (v *Values) List(name string) []string { return value.List(v.String(name)) }

// CIDRs is the value in force.
func (v *Values) CIDRs(name string) []route.CIDR {
	if v.String(name) == "" {
		return nil
	}
	ranges, _ := value.ParseCIDRs(strings.Join(v.List(name), ","))
	return ranges
}

// Codes is the value in force, as sorted statuses.
func (v *Values) Codes(name string) []int {
	var codes []int
	for _, entry := range v.List(name) {
		code, _ := strconv.Atoi(entry)
		codes = append(codes, code)
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// Template is the value in force. One that names an unknown variable is rejected, and gives nil.
func (v *Values) Template(name string, defined value.Variables) route.Template {
	template, invalid := value.ParseTemplate(v.String(name), defined)
	if invalid != nil && v.Has(name) {
		v.Reject(name, invalid)
	}
	return template
}

// Written is the object's own text, with any white space round it.
func (v *Values) Written(name string) string { return v.given[name] }

// Object is the one whose values they are.
func (v *Values) Object() object.Ref { return v.obj }
