package telemetry

import (
	"io"
	"strconv"
	"strings"
)

// expositionChunk is how much text is gathered before it is sent.
const expositionChunk = 32 << 10

var labelEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// labels is the text between a sample's braces.
type labels []byte

// with appends pairs of a name and a value.
func (l labels) with(pairs ...string) labels {
	for i := 0; i < len(pairs); i += 2 {
		if len(l) > 0 {
			l = append(l, ',')
		}
		l = append(l, pairs[i]...)
		l = append(l, `="`...)
		l = append(l, labelEscaper.Replace(pairs[i+1])...)
		l = append(l, '"')
	}
	return l
}

// exposition writes Prometheus's text format without holding more than a chunk of it.
type exposition struct {
	to      io.Writer
	pending []byte
	name    string
	// err is the first failed write, which means that the scraper has gone.
	err error
}

// family starts one of ingress-nginx's families, to which the next samples belong.
func (e *exposition) family(name, kind, help string) { e.begin(prefix+name, kind, help) }

// ownFamily starts one of Tidegate's.
func (e *exposition) ownFamily(name, kind, help string) { e.begin("tidegate_"+name, kind, help) }

func (e *exposition) begin(name, kind, help string) {
	e.name = name
	e.pending = append(e.pending, "# HELP "+e.name+" "+help+"\n# TYPE "+e.name+" "+kind+"\n"...)
}

// count writes a whole number. A bound that is not empty becomes the label "le".
func (e *exposition) count(suffix string, l labels, bound string, value int64) {
	e.pending = append(strconv.AppendInt(e.start(suffix, l, bound), value, 10), '\n')
}

func (e *exposition) sum(l labels, value float64) {
	e.pending = append(strconv.AppendFloat(e.start("_sum", l, ""), value, 'f', -1, 64), '\n')
}

func (e *exposition) start(suffix string, l labels, bound string) []byte {
	if len(e.pending) >= expositionChunk {
		e.flush()
	}
	line := append(append(e.pending, e.name...), suffix...)
	line = append(append(line, '{'), l...)
	if bound != "" {
		line = append(append(append(line, `,le="`...), bound...), '"')
	}
	return append(line, "} "...)
}

func (e *exposition) flush() {
	if e.err == nil {
		_, e.err = e.to.Write(e.pending)
	}
	e.pending = e.pending[:0]
}
