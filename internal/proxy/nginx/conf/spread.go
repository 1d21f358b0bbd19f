package conf

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"tidegate.dev/tidegate/internal/route"
)

// The stream module can learn new addresses without a reload only from DNS. So a route.Spread becomes a name, which the
// agent's name server answers from the backend's record.

const (
	streamDomain = ".tidegate"
	maxLabel     = 63
)

// StreamName stands for the endpoints of a backend that listen on a port: "shop/db/5432" on 5432 is
// "5432.shop_2fdb_2f5432.tidegate". It holds the whole of the backend's name, so that it means the same to every generation.
func StreamName(backend string, port int) string {
	var escaped []byte
	for _, c := range []byte(backend) {
		if 'a' <= c && c <= 'z' || '0' <= c && c <= '9' || c == '-' {
			escaped = append(escaped, c)
		} else {
			escaped = fmt.Appendf(escaped, "_%02x", c)
		}
	}
	name := strconv.Itoa(port)
	for label := range slices.Chunk(escaped, maxLabel) {
		name += "." + string(label)
	}
	return name + streamDomain
}

// ParseStreamName undoes StreamName. The name may have a final dot.
func ParseStreamName(name string) (backend string, port int, ok bool) {
	name = strings.TrimSuffix(name, ".")
	number, escaped, _ := strings.Cut(strings.TrimSuffix(name, streamDomain), ".")
	// After an error in either, the result is not spelt as the name is.
	port, _ = strconv.Atoi(number)
	backend, _ = url.PathUnescape(strings.NewReplacer(".", "", "_", "%").Replace(escaped))
	return backend, port, StreamName(backend, port) == name
}

// destination is what proxy_pass takes from a variable. A variable that it needs itself is added to defined.
func destination(address string, spread *route.Spread, defined map[string]directive) string {
	if spread == nil {
		return address
	}
	// An A record has no port, so a connection chooses one first.
	name := "$tg_port_" + digest(spread)
	choice := block("split_clients", words("$connection $msec", name))
	for i, port := range spread.Ports {
		share := "*"
		if i < len(spread.Ports)-1 {
			share = strconv.Itoa(100/len(spread.Ports)) + "%"
		}
		choice.Block = append(choice.Block, line(share, StreamName(spread.Backend, port)+":"+strconv.Itoa(port)))
	}
	if len(choice.Block) == 1 {
		return choice.Block[0].Args[0]
	}
	defined[name] = choice
	return name
}

// spreading is for a server whose destination may be a name, and so may have another address to try.
func (r *renderer) spreading() directives {
	retry := r.settings.StreamRetry
	return directives{
		line("resolver", r.NameServer),
		line("proxy_connect_timeout", millis(r.settings.Timeouts.Connect)),
		line("proxy_next_upstream", onOff(!retry.Off)),
		line("proxy_next_upstream_tries", strconv.Itoa(retry.Attempts)),
		line("proxy_next_upstream_timeout", cmp.Or(retry.Timeout, "0")),
	}
}
