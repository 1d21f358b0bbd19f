package manifest

import (
	"bytes"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

// The limits on one file. For 5,000 Ingresses, "kubectl get" writes about 15 MiB and a million marks.
const (
	maxFileBytes = 64 << 20
	// maxMarks bounds memory, which size does not: two bytes can take 150 in a decoded object.
	maxMarks = 3_000_000
	// maxObjectMarks bounds what is parsed in one piece: a mark can take 400 bytes in the YAML parser's tree.
	maxObjectMarks = 1_000_000
	// leastBytesPerMark is half of what a dump of real objects has. Such a text may pass maxObjectMarks.
	leastBytesPerMark = 6
	// maxEntries is for a file's objects, and for its problems. The smallest object takes over a kilobyte.
	maxEntries = 250_000
	// maxDocuments bounds time, since each document starts a parser.
	maxDocuments = 200_000
	// maxAliasBytes is what YAML aliases may expand to.
	maxAliasBytes = 16 << 20
	// maxDepth is far beyond any object's, a CRD's schema included. It also ends an alias that contains itself.
	maxDepth = 200
	// maxListDepth leaves room for an array of Lists of IngressLists. Each level reads all that is below it again.
	maxListDepth = 4
	// maxProblems is as many as are listed. Finding the line of one reads its object again.
	maxProblems = 50
	// maxWarnings is as many as are listed for a file.
	maxWarnings = 1000
)

// tally is what the documents of one file have cost so far.
type tally struct{ aliasBytes, objects, problems atomic.Int64 }

// exceeded returns the limit that ends the reading of the file, if any.
func (t *tally) exceeded() error {
	switch {
	case t.objects.Load() > maxEntries:
		return errTooManyObjects
	case t.problems.Load() > maxEntries:
		return errTooManyProblems
	}
	return nil
}

var (
	errTooDense        = problemAt(1, `this has more than a million keys and values in one document; split it`)
	errTooManyObjects  = fmt.Errorf("it has more than %d objects; split it", maxEntries)
	errTooManyProblems = fmt.Errorf("it has more than %d errors and warnings; check a smaller part of it to see them", maxEntries)
)

// abridge leaves out the warnings of a file that follow the first maxWarnings, and says how many those were. Skipped
// documents are counted apart, since `migrate` takes its Helm values from them.
func abridge(problems []Problem) []Problem {
	var kept []Problem
	var first Position
	warnings, omitted := map[bool]int{}, 0
	for _, problem := range problems {
		skipped := problem.Skipped != nil
		if problem.Warning {
			warnings[skipped]++
		}
		if !problem.Warning || warnings[skipped] <= maxWarnings {
			kept = append(kept, problem)
		} else if omitted++; omitted == 1 {
			first = problem.Position
		}
	}
	if omitted > 0 {
		kept = append(kept, Problem{Position: first, Warning: true, Message: fmt.Sprintf("and %d more warnings from here on", omitted)})
	}
	return kept
}

// parsing keeps the documents that are parsed side by side within the memory of the densest one.
var parsing = semaphore.NewWeighted(maxObjectMarks)

// countMarks counts the punctuation that can start a value of YAML or JSON. Text has at most two values to a mark.
func countMarks(text []byte) int {
	marks := 0
	for i, c := range text {
		switch c {
		case ',', ':', '?', '[', '{':
			marks++
		case '-':
			if i+1 < len(text) && (text[i+1] <= ' ' || text[i+1] > '~') { // Some of YAML's line breaks are not ASCII.
				marks++
			}
		}
	}
	return marks
}

// measure returns the limit that a file's text is past, if any.
func measure(text []byte) error {
	if len(text) > maxFileBytes {
		return fmt.Errorf("it is larger than %d MiB; split it", maxFileBytes>>20)
	}
	if bytes.Count(text, []byte("\n---"))+bytes.Count(text, []byte("\n%YAML")) > maxDocuments {
		return fmt.Errorf("it has more than %d documents; split it", maxDocuments)
	}
	if countMarks(text) > maxMarks {
		return fmt.Errorf("it has more than %d million keys and values; split it", maxMarks/1_000_000)
	}
	return nil
}
