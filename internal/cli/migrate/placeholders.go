package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

const (
	// addressMarker is in the range that is kept for documentation.
	addressMarker = "2001:db8:7e57::"
	fillIn        = `run this command on the output of "flux envsubst" or "helm template", or against the cluster`
)

var (
	// placeholder matches a variable of Flux or envsubst, and an action of a Go template.
	placeholder = regexp.MustCompile(`\$?\$\{[^{}]+\}|\{\{.*?\}\}`)
	// In NGINX's configuration and in scripts, ${name} is a variable of their own. Flux's are in capitals by custom.
	scriptPath  = regexp.MustCompile(`^controller\.config\..*(snippet|format)|\.(command|args)\[|\.data\.`)
	ownVariable = regexp.MustCompile(`^\$\{[a-z0-9_]+\}$`)
	// choicePath matches the values that have to be one of a few words, for which no marker is valid.
	choicePath  = regexp.MustCompile(`^controller\.(kind|dnsPolicy|service\.(internal\.)?(type|\w+Policy|sessionAffinity|trafficDistribution|ipFamilies\[\d+\]))$`)
	addressPath = regexp.MustCompile(`\.(loadBalancerIP|externalIPs|(loadBalancerSourceRanges))(\[\d+\])?$`)
	marker      = regexp.MustCompile(`unfilled\d+x`)
)

// placeholders are the parts of values that another tool fills in. While the fleet is worked out and validated, a
// marker that is valid in its place stands for each. The fleet then gets the placeholder back, so that it can go
// through the same tool, and a list of source ranges never turns into no list.
type placeholders struct {
	// known has the results of the template actions that the release decides, by their words.
	known map[string]string
	found []marked
}

type marked struct{ path, text, marker string }

// markAll returns a value with markers for the placeholders in it.
func (p *placeholders) markAll(path string, value any) any {
	switch v := value.(type) {
	case map[string]any:
		copied := map[string]any{}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			copied[key] = p.markAll(join(path, key), v[key])
		}
		return copied
	case []any:
		copied := make([]any, len(v))
		for i := range v {
			copied[i] = p.markAll(fmt.Sprintf("%s[%d]", path, i), v[i])
		}
		return copied
	case string:
		return p.mark(path, v)
	}
	return value
}

func (p *placeholders) mark(path, text string) string {
	if address := addressPath.FindStringSubmatch(path); address != nil && placeholder.MatchString(text) {
		substitute := fmt.Sprintf("%s%x:1", addressMarker, len(p.found)+1)
		if address[2] != "" {
			substitute += "/128"
		}
		p.found = append(p.found, marked{path, text, substitute})
		return substitute
	}
	result := placeholder.ReplaceAllStringFunc(text, func(match string) string {
		if filled, known := p.known[strings.Join(strings.Fields(strings.Trim(match, "{-}")), " ")]; known {
			return filled
		}
		if scriptPath.MatchString(path) && ownVariable.MatchString(match) {
			return match
		}
		// One placeholder has one marker, so that two names that it makes equal stay so.
		substitute := fmt.Sprintf("unfilled%dx", len(p.found))
		if i := slices.IndexFunc(p.found, func(m marked) bool { return m.text == match && marker.MatchString(m.marker) }); i >= 0 {
			substitute = p.found[i].marker
		}
		p.found = append(p.found, marked{path, match, substitute})
		return substitute
	})
	switch {
	case result == text || !choicePath.MatchString(path):
		return result
	case strings.HasSuffix(path, ".type"):
		return "ClusterIP" // The default would put a private controller on the internet.
	default:
		return ""
	}
}

// restore puts the placeholders back into a finished fleet, and names each.
func (p *placeholders) restore(f *Fleet) (*Fleet, error) {
	if len(p.found) == 0 {
		return f, nil
	}
	objects, err := json.Marshal(f.objects())
	if err != nil {
		return nil, err
	}
	var pairs []string
	for _, m := range slices.Compact(p.found) {
		if strings.Contains(string(objects), m.marker) && !choicePath.MatchString(m.path) {
			f.notCarried(m.path, "%s is a placeholder that is not filled in, and is copied to the fleet; fill it in before you apply the fleet", m.text)
		} else {
			f.notCarried(m.path, "%s is a placeholder that is not filled in, so the fleet does not get this value; %s", m.text, fillIn)
		}
		quoted, _ := json.Marshal(m.text) // A string always encodes.
		pairs = append(pairs, m.marker, string(quoted[1:len(quoted)-1]))
	}
	text, err := json.Marshal(f)
	restored := &Fleet{}
	return restored, cmp.Or(err, json.Unmarshal([]byte(strings.NewReplacer(pairs...).Replace(string(text))), restored))
}
