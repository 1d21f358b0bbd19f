package manifest

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
)

var (
	yamlError      = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)
	templateAction = regexp.MustCompile(`(?m)^[^#"'\n]*\{[{%]`)
	leadingTab     = regexp.MustCompile(`(?m)^ *\t`)
	// Text that was copied from a web page brings these.
	noBreakSpace = regexp.MustCompile(`(?m)^[- ]*([^\s#]+:)?\x{a0}`)
	codeFence    = regexp.MustCompile("(?m)^```")
)

const unrendered = `this is an unrendered template; render it first, as with "helm template"`

// syntaxProblem explains why text is not YAML.
func syntaxProblem(text []byte, err error) Problem {
	if at := templateAction.FindIndex(text); at != nil {
		return problemAt(1+countLines(text[:at[0]]), unrendered)
	}
	if at := codeFence.FindIndex(text); at != nil {
		return problemAt(1+countLines(text[:at[0]]), "this line is Markdown's code fence; remove it")
	}
	if at := noBreakSpace.FindIndex(text); at != nil {
		return problemAt(1+countLines(text[:at[0]]), "not valid YAML: this line has a no-break space; use an ordinary one")
	}
	parts := yamlError.FindStringSubmatch(err.Error())
	if parts == nil {
		problem := problemAt(1, "%v", err)
		errors.As(err, &problem)
		return problem
	}
	if at := leadingTab.FindIndex(text); at != nil && (strings.Contains(parts[2], "tab") || strings.Contains(parts[2], "cannot start any token")) {
		return problemAt(1+countLines(text[:at[0]]), "not valid YAML: this line is indented with a tab; use spaces")
	}
	line, _ := strconv.Atoi(parts[1])
	if strings.HasPrefix(parts[2], "did not find expected") {
		// The library names the line before the block that it could not finish, not the line that is wrong.
		return problemAt(line+1, "not valid YAML: %s; check the indentation, quotes and brackets from this line on", parts[2])
	}
	return problemAt(max(line, 1), "not valid YAML: %s", parts[2])
}
