package snippet

import (
	"slices"
	"strconv"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// NGINX rejects buffers whose sizes do not fit each other. Snippets are written for its own default of 4k, and this file
// keeps them valid beside the larger one here.

// DefaultBuffer holds a response's headers, unless somebody has chosen a size. Sign-in cookies often pass 8k.
const DefaultBuffer value.Size = 32 << 10

// fitTempFile raises a size that may be no less than one buffer.
func fitTempFile(d route.Directive) {
	if size, _ := value.ParseSize(d.Args[0]); size > 0 && size < DefaultBuffer {
		d.Args[0] = DefaultBuffer.String()
	}
}

// fitFastCGI adds a size for the first buffer where the others are too small for the default. NGINX keeps two of the
// larger size busy, and wants them to fit in all but one of the others: `fastcgi_buffers 8 4k` allows 7 × 4k / 2 = 14k.
func fitFastCGI(directives []route.Directive) []route.Directive {
	at := slices.IndexFunc(directives, func(d route.Directive) bool { return d.Name == "fastcgi_buffers" })
	if at < 0 || Has(directives, "fastcgi_buffer_size") {
		return directives
	}
	number, size := numberAndSize(directives[at])
	if most := size * value.Size(number-1) / 2; most > 0 && most < DefaultBuffer {
		return append(directives, route.Line("fastcgi_buffer_size", most.String()))
	}
	return directives
}

// Fits reports whether NGINX takes a location with these buffers and a snippet.
func Fits(b *route.Buffers, directives []route.Directive) bool {
	first, each, number, busy := value.Size(b.Size), value.Size(b.Size), b.Number, value.Size(b.Busy)
	for _, d := range directives {
		switch d.Name {
		case "proxy_buffer_size":
			first, _ = value.ParseSize(d.Args[0])
		case "proxy_buffers":
			number, each = numberAndSize(d)
		case "proxy_busy_buffers_size":
			busy, _ = value.ParseSize(d.Args[0])
		}
	}
	return max(first, each) <= busy && busy <= each*value.Size(number-1)
}

// numberAndSize gives zero for what NGINX cannot read either.
func numberAndSize(d route.Directive) (int, value.Size) {
	number, _ := strconv.Atoi(d.Args[0])
	size, _ := value.ParseSize(d.Args[len(d.Args)-1])
	return number, size
}
