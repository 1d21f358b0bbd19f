package settings

import (
	"fmt"
	"slices"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/snippet"
	"tidegate.dev/tidegate/internal/translate/table"
	"tidegate.dev/tidegate/internal/translate/value"
)

// nginxBuffer is the default of NGINX and of ingress-nginx, for which users have chosen their other sizes.
const nginxBuffer value.Size = 4 << 10

// buffers keeps the sizes in the relations that NGINX demands, or it would reject its whole configuration. snippets are those
// of each location that gets the buffers.
func buffers(v *table.Values, scope snippet.Scope, snippets [][]route.Directive) *route.Buffers {
	size, number := v.Size("proxy-buffer-size"), min(v.Int("proxy-buffers-number"), 1024)
	for _, name := range []string{"proxy-buffer-size", "proxy-buffers-number"} {
		if !scope.Fleet && v.Has(name) && size*value.Size(number) > snippet.MaxBuffers {
			size = min(size, snippet.MaxBuffers/4)
			number = min(number, int(snippet.MaxBuffers/size))
			v.Report(name, problem.OverLimit, problem.Same,
				fmt.Sprintf("the buffers of one response are limited to %s, so it gets %d buffers of %s", snippet.MaxBuffers, number, size), "set fewer or smaller buffers")
		}
	}
	least, most := size, size*value.Size(number-1)
	if v.IsDefault("proxy-buffer-size") {
		least = nginxBuffer
	}
	busy, file := v.Size("proxy-busy-buffers-size"), v.Size("proxy-max-temp-file-size")
	if busy < least || busy > most {
		if v.Has("proxy-busy-buffers-size") {
			v.Reject("proxy-busy-buffers-size", value.Unusable(busy.String(), "is out of range for proxy-buffer-size and proxy-buffers-number", fmt.Sprintf("write a size from %s to %s", least, most)))
		}
		busy = 0
	}
	if file != 0 && file < least && v.Has("proxy-max-temp-file-size") {
		v.Reject("proxy-max-temp-file-size", value.Unusable(file.String(), "is less than one buffer", fmt.Sprintf("write 0, or %s or more", least)))
		file = v.Size("proxy-max-temp-file-size")
	}

	// The default size gives way to a snippet's: beside `proxy_buffers 8 4k`, which allows 28k to be busy, it is 8k.
	for smaller := size; smaller >= least; smaller /= 2 {
		b := fitted(smaller, number, busy, file)
		if !slices.ContainsFunc(snippets, func(directives []route.Directive) bool { return !snippet.Fits(b, directives) }) {
			return b
		}
	}
	return fitted(size, number, busy, file)
}

// fitted raises busy and file to one buffer. With no busy size, two buffers are.
func fitted(size value.Size, number int, busy, file value.Size) *route.Buffers {
	if busy == 0 {
		busy = 2 * size
	}
	if file != 0 {
		file = max(file, size)
	}
	busy = min(max(busy, size), size*value.Size(number-1))
	return &route.Buffers{Size: route.Size(size), Number: number, Busy: route.Size(busy), File: route.Size(file)}
}
