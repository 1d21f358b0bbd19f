package history_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"tidegate.dev/tidegate/internal/cli/tune/history"
)

func TestCSVAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("Time\trps\r\n2026-03-14 23:59:00\t1200.5\r\n2026-03-15 00:00:00\t80\r\n")
	if err != nil {
		t.Fatal(err)
	}
	type options = history.CSVOptions
	for name, c := range map[string]struct {
		text string
		options
	}{
		"plain":               {text: "time,rps\n2026-03-14T23:59:00Z,1200.5\n2026-03-15T00:00:00Z,80"},
		"no header":           {text: "2026-03-14 23:59,1200.5\n2026-03-15 00:00,80\n"},
		"Grafana for Excel":   {text: "\ufeffsep=,\r\n\"Time\",\"sum(rate(x{a=\"\"b\"\",c=\"\"d\"\"}[1m]))\"\r\n2026-03-14 23:59:00,1.2005K req/s\r\n2026-03-15 00:00:00,80 req/s\r\n"},
		"Grafana unformatted": {text: "Time,Value\n1773532740000,1200.5\n1773532800000,80\n"},
		"German":              {text: "Anfragen;;\nExportiert;14.03.2026;\n;;\nZeit;Wert;\n14.03.2026 23:59;1.200,5;\n15.03.2026 00:00;80;\n;;\n"},
		"French":              {text: "Heure;Débit\n14/03/2026 23:59;1\u202f200,5\n15/03/2026 00:00;80\n"},
		"American":            {text: "Time,rps\n3/14/26 11:59 PM,\"1,200.5\"\n3/15/26 12:00 AM,80\nTotal,\"1,280.5\"\n"},
		"month names":         {text: "Time,rps\n\"Mar 14, 2026, 11:59:00 pm\",1200.5\n\"Mar 15, 2026, 12:00:00 am\",80\n"},
		"UTF-16":              {text: utf16},
		"newest first":        {text: "rps,time\n80,2026-03-15 00:00:00\n1200.5,2026-03-14 23:59:00\n"},
		"date and time apart": {text: "Date,Time,rps\n2026-03-14,23:59:00,1200.5\n2026-03-15,0:00:00,80\n"},
		"summer time begins":  {text: "time,rps\n2026-03-29T01:59:00+01:00,1200.5\n2026-03-29T03:00:00+02:00,80\n"},
		"spreadsheet's days":  {text: "Time,rps\n46095.99930556,1200.5\n46096,80\n"},
		"seconds":             {text: "seconds,rps\n0,1200.5\n60,80\n"},
		"one day, any order":  {text: "Time,rps\n03/04/2026 10:00,1200.5\n03/04/2026 10:01,80\n"},
		"two files joined":    {text: "Time,rps\n2026-03-14 23:59,1200.5\nTime,rps\n2026-03-14 23:59,1200.5\n2026-03-15 00:00,80\n"},
		"date order given":    {"Time,rps\n03/04/2026 23:59,1200.5\n04/04/2026 00:00,80\n", options{DateOrder: "dmy"}},
		"decimal mark given":  {"Time;rps\n2026-03-14 23:59;1200,500\n2026-03-15 00:00;80\n", options{Decimal: ","}},
		"columns added":       {"Time,a,b,c\n2026-03-14 23:59,1000,200.5,7\n2026-03-15 00:00,,80,7\n", options{Columns: []string{"A", "3"}}},
	} {
		h, err := history.FromCSV(strings.NewReader(c.text), c.options)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		} else if len(h.Samples) != 2 || h.Length() != time.Minute || float32(h.Samples[0].Value) != 1200.5 || h.Samples[1].Value != 80 {
			t.Errorf("%s: read %v, want 1200.5 and, a minute later, 80", name, h.Samples)
		}
	}
}

func TestCSVThatCannotBeTrusted(t *testing.T) {
	for text, want := range map[string]string{
		"":                             "no row has a time and a value",
		"Time,rps":                     "no row has a time and a value",
		"Time,rps\n2026-03-14 10:00,5": "fewer than two values",
		"Time,rps\n03/04/2026 23:59,1\n04/04/2026 00:00,2":         `line 3: "04/04/2026 00:00" could have the day or the month first; pass --date-order`,
		"Time;rps\n2026-03-14 10:00;1.234\n2026-03-14 10:01;2.345": `line 2: "1.234" could be 1.234 or 1234; pass --decimal`,
		"Time,rps\n2026-03-14 10:00,1,5\n2026-03-14 10:01,2,5":     "line 2 has 3 cells and the header has 2",
		"Time,a,b\n2026-03-14 10:00,1,5\n2026-03-14 10:01,2,5":     `several columns have numbers (2 "a", 3 "b"); choose with --column`,
		"Time,rps\n2026-03-14 10:00,1\n2026-03-14 10:00,2":         "lines 2 and 3 have different values",
		"Time,rps\n2026-03-14 10:00,1\n2026-03-14 10:01,9 req/m":   `line 3: "9 req/m" is not a number`,
		"Time,rps\n2026-03-14 10:00,1\n2026-03-14 10:01,-4":        `line 3: "-4" is not a valid amount`,
		"Time,rps\n2026-03-14 10:00,1\n2026-02-30 10:01,4":         `line 3: "2026-02-30 10:01" is not a time`,
		"Time,rps\n2026-02-30 10:00,1\n2026-03-14 10:01,4":         `line 2: "2026-02-30 10:00" is not a time`,
		"Time,rps\n23:59,1\n00:00,4":                               "seems to pass midnight",
		"Time,rps\n1.77353E+12,1\n1.77353E+12,4":                   "a spreadsheet has rounded the time",
		"Time,rps\n1,1\n2,4":                                       "an unknown unit",
		"Time,rps\n2025-03-14 10:00,1\n2026-03-14 10:00,4":         "the limit is 92 days",
	} {
		if _, err := history.FromCSV(strings.NewReader(text), history.CSVOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: error %v, want %q", text, err, want)
		}
	}
}

func TestGapsAreBridgedAndNamed(t *testing.T) {
	h, err := history.FromCSV(strings.NewReader("seconds,rps\n0,10\n1,10\n2,NaN\n3,\n5,50\n6,50\n"), history.CSVOptions{})
	if err != nil {
		t.Fatal(err)
	}
	if got, want := h.Demand(10), []float64{1, 1, 2, 3, 4, 5, 5}; !slices.Equal(got, want) {
		t.Errorf("demand %v, want %v", got, want)
	}
	if want := []string{"Rows with no value were left out: 2.", "Gaps were bridged by straight lines: 1, of 3s in all."}; !slices.Equal(h.Notes, want) {
		t.Errorf("notes %q, want %q", h.Notes, want)
	}
}

func TestValuesThatAreNoRatePerSecondAreNamed(t *testing.T) {
	counter := "seconds,requests\n"
	for i := range 30 {
		counter += fmt.Sprintf("%d,%d\n", i, 100*i)
	}
	for text, want := range map[string]string{
		counter:                                 "If they are a counter's",
		"seconds,Requests per minute\n0,5\n1,7": `"Requests per minute" is not a rate per second`,
		"seconds,req/min\n0,5\n1,7":             `"req/min" is not a rate per second`,
	} {
		if h, err := history.FromCSV(strings.NewReader(text), history.CSVOptions{}); err != nil || len(h.Notes) != 1 || !strings.Contains(h.Notes[0], want) {
			t.Errorf("%.30q: notes %q and error %v, want %s", text, h.Notes, err, want)
		}
	}
}

func TestTheRampIsNoCounter(t *testing.T) {
	if h, err := history.Shape("ramp"); err != nil || len(h.Notes) > 0 {
		t.Errorf("notes %q and error %v", h.Notes, err)
	}
}

func FuzzFromCSV(f *testing.F) {
	f.Add("Time,rps\n2026-03-14 23:59,1200.5\n2026-03-15 00:00,80\n")
	f.Add("title\nseconds;a\n0;1,5K\n60;NaN\n90;2\nTotal;3")
	f.Fuzz(func(t *testing.T, text string) {
		h, err := history.FromCSV(strings.NewReader(text), history.CSVOptions{})
		if err == nil && h.Length() < time.Hour && slices.ContainsFunc(h.Demand(1), func(d float64) bool { return !(d >= 0) }) {
			t.Errorf("a demand is negative or no number: %v", h.Samples)
		}
	})
}

func TestTimesThatNameNoZoneAreInTheGivenOne(t *testing.T) {
	tokyo := time.FixedZone("Tokyo", 9*3600)
	for _, times := range [][2]string{
		{"2026-03-14 18:00", "2026-03-14 18:01"},
		{"46095.75", "46095.76"},
		{"2026-03-14T09:00:00Z", "2026-03-14T09:01:00Z"},
		{"2026-03-14 09:00 UTC", "2026-03-14 09:01 UTC"},
		{"2026-03-14 10:00+01:00", "2026-03-14 10:01+01:00"},
		{"1773478800", "1773478860"},
	} {
		h, err := history.FromCSV(strings.NewReader("Time,rps\n"+times[0]+",1\n"+times[1]+",2\n"), history.CSVOptions{Zone: tokyo})
		if want := time.Date(2026, time.March, 14, 9, 0, 0, 0, time.UTC); err != nil || !h.Dated() || !h.Samples[0].At.Equal(want) {
			t.Errorf("%s: read %v and error %v, want %s", times[0], h.Samples, err, want)
		}
	}
}

func TestAGuessedDateIsNamed(t *testing.T) {
	h, err := history.FromCSV(strings.NewReader("Time,rps\n03/04/2026 10:00,1\n03/04/2026 10:01,2\n"), history.CSVOptions{})
	if err != nil || len(h.Notes) != 1 || !strings.Contains(h.Notes[0], "3 April 2026. If the month comes first, pass --date-order mdy") {
		t.Errorf("notes %q and error %v", h.Notes, err)
	}
}
