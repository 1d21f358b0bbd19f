package annotation

import (
	"regexp"
	"strings"

	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
)

// ourWords is a prefix that has only the words of Prefix, in any order, and ourStart one that runs into the name.
var (
	ourWords = regexp.MustCompile(`(?i)^((ingress|kubernetes|k8s|io)[.-])*nginx([.-](ingress|kubernetes|k8s|io))*$`)
	ourStart = regexp.MustCompile(`(?i)^nginx\.ingress\.kubernetes\.io[._-]`)
)

// splitKey gives a key's prefix, which may be empty, and its name.
func splitKey(key string) (prefix, name string) {
	end := max(strings.LastIndexByte(key, '/')+1, len(ourStart.FindString(key)))
	return key[:max(end-1, 0)], key[end:]
}

// isMisspelt reports whether a key was meant for NGINX but has another prefix.
func isMisspelt(key string) bool {
	prefix, _ := splitKey(key)
	return prefix == "ingress.kubernetes.io" || prefix == "nginx.org" || prefix == "nginx.com" || ourWords.MatchString(prefix) ||
		len(prefix) < len(Prefix)+4 && table.Distance(strings.ToLower(prefix)+"/", Prefix) <= 4 && !strings.HasSuffix(prefix, ".ingress.kubernetes.io") ||
		strings.HasPrefix(prefix, "n") && table.Distance(prefix+"/", Prefix) <= 4
}

// foreignGuard finds the guard that a key with any other prefix, or with none, is named after.
func foreignGuard(key string) *table.Row {
	if row := Table.Row(key[strings.LastIndexByte(key, '/')+1:]); row != nil && row.Guard != nil {
		return row
	}
	return nil
}

func (r *reader) stray(key, text string) {
	p := problem.Problem{
		Object: r.ingress, Field: "metadata.annotations[" + key + "]", Cause: problem.UnknownName, Effect: problem.Same,
		Reason: "it is ignored, since only annotations under " + r.fleet.Prefix + " are read", Fix: "remove it",
	}
	_, name := splitKey(key)
	row := Table.Row(name)
	if row == nil && isMisspelt(key) {
		row = Table.Misspelt(name)
	}
	unset := row != nil && r.Written(row.Name) == ""
	for older, newer := range olderNames {
		unset = unset && (row.Name != older && row.Name != newer || r.Written(older)+r.Written(newer) == "")
	}
	if unset {
		p.Fix = "write " + r.fleet.Prefix + row.Name + ", if it should take effect"
	}
	switch {
	case !isMisspelt(key) && name != key:
		// It may be another controller's, or one that ingress-nginx read under --annotations-prefix.
		if !unset || !row.Guard(text) {
			return
		}
		p.Effect, p.Reason = problem.Differs, p.Reason+", so this access control is not enforced here"
	case strings.HasPrefix(key, Prefix) && strings.HasSuffix(name, "list-source-range") && !strings.HasPrefix(name, "deny") && strings.Contains(text, "0.0.0.0/0"):
		// cert-manager writes this on its solvers, whatever the fleet's prefix is.
	case unset && r.Misnamed(row, text):
		p.Effect, p.Reason = problem.Refused, "it asks for access control, but only annotations under "+r.fleet.Prefix+" are read, so requests are rejected"
	}
	r.Problems = append(r.Problems, p)
}
