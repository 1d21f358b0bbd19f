package migrate

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

// maxSteps bounds a path, whose every step makes a mapping or a list.
const maxSteps = 30

var (
	// pathStep is a key, in which a backslash escapes, then indexes into lists, then a dot or the end.
	pathStep    = regexp.MustCompile(`^((?:[^.\[\\]|\\.)+)((?:\[\d{1,3}\])*)(\.|$)`)
	escaped     = regexp.MustCompile(`\\(.)`)
	listItem    = regexp.MustCompile(`(?:[^,\\]|\\.)+`)
	wholeNumber = regexp.MustCompile(`^(0|-?[1-9]\d{0,17})$`)
)

// set writes one value, as Helm's --set does. The path is in an object's field.
func (r *release) set(object *manifest.Object, field, path string, value any) {
	steps := parsePath(path)
	if steps == nil {
		r.errs = append(r.errs, object.Faultf(field, `%.80q is not a path to a value; write one such as controller.extraEnvs[0].name, with \. for a dot in a key`, path))
		return
	}
	r.values = put(r.values, steps, value).(map[string]any)
	r.origins = append(r.origins, origin{object, field, put(nil, steps, value).(map[string]any)})
}

// parsePath returns keys as strings and indexes as ints, starting with a key. It returns nil for what is no path.
func parsePath(path string) (steps []any) {
	for more := true; more; {
		step := pathStep.FindStringSubmatch(path)
		if step == nil {
			return nil
		}
		steps = append(steps, escaped.ReplaceAllString(step[1], "$1"))
		for digits := range strings.FieldsFuncSeq(step[2], func(c rune) bool { return c == '[' || c == ']' }) {
			index, _ := strconv.Atoi(digits) // The pattern matches only small numbers.
			steps = append(steps, index)
		}
		if len(steps) > maxSteps {
			return nil
		}
		path, more = path[len(step[0]):], step[3] != ""
	}
	return steps
}

// put returns into with the value at the end of steps.
func put(into any, steps []any, value any) any {
	if len(steps) == 0 {
		return value
	}
	if index, isIndex := steps[0].(int); isIndex {
		list, _ := into.([]any)
		longer := make([]any, max(len(list), index+1))
		copy(longer, list)
		longer[index] = put(longer[index], steps[1:], value)
		return longer
	}
	key := steps[0].(string)
	mapping, _ := into.(map[string]any)
	if mapping == nil {
		mapping = map[string]any{}
	}
	mapping[key] = put(mapping[key], steps[1:], value)
	return mapping
}

// typedValue reads the right side of --set, or with asText that of --set-string.
func typedValue(text string, asText bool) any {
	if strings.HasPrefix(text, "{") && strings.HasSuffix(text, "}") && !strings.HasPrefix(text, "{{") {
		list := []any{}
		for _, item := range listItem.FindAllString(text[1:len(text)-1], -1) {
			list = append(list, scalar(item, asText))
		}
		return list
	}
	return scalar(text, asText)
}

func scalar(text string, asText bool) any {
	switch lower := strings.ToLower(text); {
	case asText:
	case lower == "true", lower == "false":
		return lower == "true"
	case lower == "null":
		return nil
	case wholeNumber.MatchString(text):
		return json.Number(text)
	}
	return escaped.ReplaceAllString(text, "$1")
}
