// Package value parses the pieces of text that users write in annotations, settings and snippets: sizes, address
// lists, templates, regular expressions, URLs and PEM.
package value

import (
	"fmt"
	"math"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"tidegate.dev/tidegate/internal/route"
)

// Problem is what is wrong with a value.
type Problem struct {
	Reason, Fix string
	Upstream    Upstream
}

// Upstream is what ingress-nginx does with an invalid value.
type Upstream int

// What ingress-nginx does.
const (
	// Notices means that it finds the value invalid too.
	Notices Upstream = iota
	// Passes means that it hands the value to NGINX, which may reject the whole configuration.
	Passes
	// UsedToAccept means that it has rejected the value only since v1.12. The value works here.
	UsedToAccept
)

// Invalid is a problem that ingress-nginx notices too.
func Invalid(text, complaint, fix string) *Problem {
	return &Problem{Reason: Quote(text) + " " + complaint, Fix: fix}
}

// Unusable is a problem that ingress-nginx does not look for.
func Unusable(text, complaint, fix string) *Problem {
	return &Problem{Reason: Quote(text) + " " + complaint, Fix: fix, Upstream: Passes}
}

// Quote makes a user's text safe and short enough for a message.
func Quote(text string) string {
	const longest = 80
	if len(text) > longest {
		return strconv.Quote(strings.ToValidUTF8(text[:longest], "")) + "..."
	}
	return strconv.Quote(text)
}

// HasControl reports whether text holds a character that could end a header or a line.
func HasControl(text string) bool {
	return strings.ContainsFunc(text, func(r rune) bool { return r != '\t' && unicode.IsControl(r) })
}

// List splits text at commas, and leaves out white space and empty entries.
func List(text string) []string {
	var entries []string
	for entry := range strings.SplitSeq(text, ",") {
		entry = strings.TrimSpace(entry)
		if entry != "" {
			entries = append(entries, entry)
		}
	}
	return entries
}

var headerName = regexp.MustCompile(`^[A-Za-z0-9_.-]+$`)

// IsHeaderName reports whether text can name a header.
func IsHeaderName(text string) bool { return headerName.MatchString(text) }

// Size is a number of bytes.
type Size int64

var size = regexp.MustCompile(`(?i)^(\d+) *([bkmg]?)(\w*)$`)

// ParseSize reads NGINX's spelling: 512, 8k, 10m, 1g.
func ParseSize(text string) (Size, *Problem) {
	parts := size.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return 0, Invalid(text, "is not a size", `write a whole number of bytes, or one with k, m or g, such as "8m"`)
	}
	unit := strings.ToLower(parts[2])
	fix := fmt.Sprintf("write %q", parts[1]+strings.TrimSuffix(unit, "b"))
	if parts[3] != "" {
		return 0, Invalid(text, "has a unit other than k, m or g", fix)
	}
	if unit == "b" || strings.Contains(parts[0], " ") {
		return 0, Unusable(text, "is not a size that NGINX can read", fix)
	}
	shift := map[string]int{"k": 10, "m": 20, "g": 30}[unit]
	number, err := strconv.ParseInt(parts[1], 10, 64)
	// Below 2^53 a size survives JSON and Lua, and a few buffers of it add up without overflow.
	if err != nil || number > (1<<53-1)>>shift {
		return 0, Unusable(text, "is too large", "write a smaller size")
	}
	return Size(number << shift), nil
}

// String spells the size for any directive. Most of them do not know "g".
func (s Size) String() string {
	switch {
	case s == 0 || s%(1<<10) != 0:
		return strconv.FormatInt(int64(s), 10)
	case s%(1<<20) != 0:
		return fmt.Sprintf("%dk", s>>10)
	default:
		return fmt.Sprintf("%dm", s>>20)
	}
}

// ParseInt reads a whole number, and holds it within 32 bits.
func ParseInt(text string) (int, *Problem) {
	number, err := strconv.Atoi(text)
	if err == nil {
		return max(min(number, math.MaxInt32), math.MinInt32), nil
	}
	fix := "write digits only"
	trimmed := strings.TrimSpace(text)
	if digits := strings.TrimSuffix(trimmed, strings.TrimLeft(trimmed, "0123456789")); digits != "" && len(digits) < 10 {
		fix = fmt.Sprintf("write %q", digits)
	}
	return 0, Invalid(text, "is not a whole number", fix)
}

// ParseCIDR reads an address or a range, and forgives host bits.
func ParseCIDR(text string) (route.CIDR, *Problem) {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix.Masked(), nil
	}
	if address, err := netip.ParseAddr(text); err == nil && address.Zone() == "" {
		return netip.PrefixFrom(address.Unmap(), address.Unmap().BitLen()), nil
	}
	return route.CIDR{}, Invalid(text, "is not an address or a range", `write entries such as "10.0.0.0/8", with a comma between them`)
}

// ParseCIDRs reads a list in which every entry must be right. The result is sorted.
func ParseCIDRs(text string) ([]route.CIDR, *Problem) {
	var ranges []route.CIDR
	for entry := range strings.SplitSeq(text, ",") {
		entry = strings.TrimSpace(entry)
		if entry == "" {
			return nil, Invalid(text, "has an empty entry", "remove the extra comma")
		}
		cidr, invalid := ParseCIDR(entry)
		if invalid != nil {
			return nil, invalid
		}
		ranges = append(ranges, cidr)
	}
	slices.SortFunc(ranges, netip.Prefix.Compare)
	return slices.Compact(ranges), nil
}

// CheckHeader finds the problem in a header. It does not repeat the value, which may be a token.
func CheckHeader(name, text string) *Problem {
	if !IsHeaderName(name) {
		return Invalid(name, "is not a valid header name", "use letters, digits and hyphens")
	}
	if HasControl(text) {
		return Invalid(name, "has a line break or a control character in its value", "write it on one line")
	}
	return nil
}
