package tune

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"sigs.k8s.io/yaml"
)

// listed is the most overloads that are printed for people.
const listed = 10

// Write prints the report for people, without its notes.
func (r Report) Write(w io.Writer) error {
	seconds := func(s float64) time.Duration { return time.Duration(s * float64(time.Second)).Round(time.Millisecond) }
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%d samples, %s apart, over %s. The peak is %.6g, or %.1f pods' capacity.\n\n", r.Samples, seconds(r.IntervalSeconds), seconds(r.Seconds), r.Peak, r.PeakPods)
	fmt.Fprintln(table, "THRESHOLD\tOVERLOADED\tPOD-HOURS\tSCALE EVENTS\tMOST PODS")
	for _, o := range r.Thresholds {
		fmt.Fprintf(table, "%s\t%d s\t%.2f\t%d\t%d\n", o.Threshold, o.OverloadedSeconds, o.PodHours, o.ScaleEvents, o.PeakReplicas)
	}
	fmt.Fprintf(table, "\n%s\nChoose %s: %s.\n", r.sketch(), r.Recommended, r.Reason)
	r.writeOverloads(table)
	if r.Advice != nil {
		if err := r.writeAdvice(table); err != nil {
			return err
		}
	}
	return table.Flush()
}

func (r Report) writeOverloads(w io.Writer) {
	if len(r.Overloads) == 0 {
		return
	}
	longest := slices.SortedStableFunc(slices.Values(r.Overloads), func(a, b Overload) int { return cmp.Compare(b.Seconds, a.Seconds) })
	longest = longest[:min(len(longest), listed)]
	slices.SortFunc(longest, func(a, b Overload) int { return cmp.Compare(a.Second, b.Second) })

	fmt.Fprintf(w, "\nOVERLOADS UNDER %s\tLENGTH\tDEMAND\n", r.Baseline)
	for _, o := range longest {
		when := fmt.Sprintf("%s from the start", time.Duration(o.Second)*time.Second)
		if !o.Start.IsZero() {
			when = o.Start.Format("Mon 2006-01-02 15:04:05 MST")
		}
		fmt.Fprintf(w, "%s\t%d s\t%.1f pods\n", when, o.Seconds, o.PeakPods)
	}
	if more := len(r.Overloads) - len(longest); more > 0 {
		fmt.Fprintf(w, "and %d more, none of them longer; -o json lists them all.\n", more)
	}
}

func (r Report) writeAdvice(w io.Writer) error {
	a := r.Advice
	block, err := yaml.Marshal(map[string]any{"spec": map[string]any{"scaling": a.Scaling}})
	if err != nil {
		return err
	}
	if len(a.Steps) > 1 {
		fmt.Fprintln(w, "\nCHANGE, ON TOP OF THOSE ABOVE\tOVERLOADED\tPOD-HOURS")
		for _, step := range a.Steps {
			fmt.Fprintf(w, "%s\t%d s\t%.2f\n", step.Change, step.OverloadedSeconds, step.PodHours)
		}
	}
	verdict := "is never overloaded"
	if a.OverloadedSeconds > 0 {
		verdict = fmt.Sprintf("is overloaded for %d s", a.OverloadedSeconds)
	}
	fmt.Fprintf(w, "\nReplayed with this block, the fleet %s, and uses %s:\n\n%s", verdict, r.cost(a.PodHours), block)

	var remarks []string
	if string(a.Scaling.Threshold) != r.Recommended && len(a.Steps) > 1 {
		remarks = append(remarks, fmt.Sprintf("With these changes %s does best; %s is the choice if nothing else changes.", a.Scaling.Threshold, r.Recommended))
	}
	if a.LearningSeconds > 0 {
		remarks = append(remarks, fmt.Sprintf("%d of the overloaded seconds are in the first two days, while the forecast learns.", a.LearningSeconds))
	}
	if a.Further != nil {
		remarks = append(remarks, fmt.Sprintf("The overloads that remain follow no regular pattern. With %s, the fleet is overloaded for %d s and uses %s.",
			a.Further.Change, a.Further.OverloadedSeconds, r.cost(a.Further.PodHours)))
	}
	if oneOffSchedules(a.Scaling) > 0 {
		remarks = append(remarks, `A schedule with "at" applies to that date only. Change it to the date of the next such event.`)
	}
	if a.WithoutBurstSeconds > a.OverloadedSeconds {
		remarks = append(remarks, fmt.Sprintf("This relies on burst, which resizes pods in place. On nodes with no free CPU, the fleet is overloaded for %d s. Use --burst=false to plan for that.", a.WithoutBurstSeconds))
	}
	if len(remarks) > 0 {
		fmt.Fprintln(w)
	}
	for _, remark := range remarks {
		fmt.Fprintln(w, remark)
	}
	return nil
}

// cost compares pod-hours with the baseline's.
func (r Report) cost(podHours float64) string {
	switch more := 100 * (podHours/r.baseline().PodHours - 1); {
	case more > 0:
		return fmt.Sprintf("%.2f pod-hours, %.1f%% more than %s alone", podHours, more, r.Baseline)
	case more < 0:
		return fmt.Sprintf("%.2f pod-hours, %.1f%% less than %s alone", podHours, -more, r.Baseline)
	}
	return fmt.Sprintf("%.2f pod-hours", podHours)
}
