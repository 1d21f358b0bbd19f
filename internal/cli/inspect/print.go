package inspect

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"path"
	"strings"
	"text/tabwriter"
	"time"

	"k8s.io/cli-runtime/pkg/printers"

	"tidegate.dev/tidegate/api/v1alpha1"
)

// Print writes the status for people.
func (s Status) Print(w io.Writer) error {
	var out bytes.Buffer
	if len(s.Fleets) == 0 {
		out.WriteString("There are no fleets. Apply an NginxIngressController to create one.\n")
	}
	for i, f := range s.Fleets {
		if i > 0 {
			out.WriteByte('\n')
		}
		f.print(&out)
	}
	for _, g := range s.Gateways {
		g.print(&out)
	}
	if s.Unseen != "" {
		fmt.Fprintf(&out, "\nGateways or routes may be missing here: %s\n", s.Unseen)
	}
	// Problems quote what tenants wrote, which must not steer the terminal.
	return printers.WriteEscaped(w, out.String())
}

// maxShown keeps one list of routes or certificates from filling the screen.
const maxShown = 20

func (g Gateway) print(out *bytes.Buffer) {
	state := "programmed"
	if !g.Programmed {
		state = "NOT PROGRAMMED"
	}
	fmt.Fprintf(out, "\nGateway %s/%s: %s, class %s, fleet %s, address %s\n", g.Namespace, g.Name, state, g.Class, cmp.Or(g.Fleet, "none"), cmp.Or(strings.Join(g.Addresses, ", "), "pending"))
	for _, warning := range g.Warnings {
		fmt.Fprintf(out, "  ! %s\n", warning)
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  LISTENER\tPORT\tPROTOCOL\tHOSTNAME\tROUTES")
	for _, l := range g.Listeners {
		fmt.Fprintf(table, "  %s\t%d\t%s\t%s\t%d\n", path.Join(l.ListenerSet, l.Name), l.Port, l.Protocol, cmp.Or(l.Hostname, "-"), l.Routes)
	}
	_ = table.Flush() // Writing to a buffer cannot fail.
	for _, l := range g.Listeners {
		for _, warning := range l.Warnings {
			fmt.Fprintf(out, "  ! listener %s: %s\n", path.Join(l.ListenerSet, l.Name), warning)
		}
	}
	for _, obj := range g.Troubled[:min(len(g.Troubled), maxShown)] {
		for _, warning := range obj.Warnings {
			fmt.Fprintf(out, "  ! %s %s/%s: %s\n", obj.Kind, obj.Namespace, obj.Name, warning)
		}
	}
	if more := len(g.Troubled) - maxShown; more > 0 {
		fmt.Fprintf(out, "  and %d more; -o json lists them all\n", more)
	}
}

var stateWords = map[State]string{Healthy: "healthy", Shadow: "in shadow", Unhealthy: "NOT HEALTHY"}

func (f Fleet) print(out *bytes.Buffer) {
	serves := "class " + f.Class
	if f.Gateway != "" {
		serves = "for Gateway " + f.Gateway
	}
	fmt.Fprintf(out, "%s: %s, %s, address %s\n", f.Name, stateWords[f.State], serves, cmp.Or(f.Address, "pending"))
	if f.Shadow {
		out.WriteString("  This fleet is in shadow: it takes no production traffic until the cut-over.\n")
	}
	if f.StuckRollout != "" {
		fmt.Fprintf(out, "  ! The rollout is stuck: %s\n", f.StuckRollout)
	}
	for _, warning := range f.Warnings {
		fmt.Fprintf(out, "  ! %s\n", warning)
	}
	f.printCertificates(out)
	f.printScaling(out)
	f.printProblems(out)
	f.printPods(out)
}

func (f Fleet) printCertificates(out *bytes.Buffer) {
	for _, c := range f.Certificates[:min(len(f.Certificates), maxShown)] {
		verb := "expires"
		if c.Expired {
			verb = "EXPIRED"
		}
		fmt.Fprintf(out, "  ! The certificate in Secret %s %s at %s (%s)\n", c.Secret, verb, c.NotAfter.Format(time.RFC3339), c.users())
	}
	if more := len(f.Certificates) - maxShown; more > 0 {
		fmt.Fprintf(out, "  and %d more certificates; -o json lists them all\n", more)
	}
	if f.CertificatesNotChecked != "" {
		fmt.Fprintf(out, "  Certificates were not checked: %s\n", f.CertificatesNotChecked)
	}
}

func (c Certificate) users() string {
	var parts []string
	if c.Default {
		parts = append(parts, "the fleet's default certificate")
	}
	if len(c.Hosts) > 0 {
		parts = append(parts, "for "+firstFew(c.Hosts))
	}
	if len(c.UsedBy) > 0 {
		parts = append(parts, "used by "+firstFew(c.UsedBy))
	}
	return strings.Join(parts, "; ")
}

// firstFew keeps a wildcard certificate's hundreds of users on one line.
func firstFew(names []string) string {
	const few = 3
	if len(names) <= few {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:few], ", "), len(names)-few)
}

func (f Fleet) printScaling(out *bytes.Buffer) {
	scaling := "external"
	if f.Workload == v1alpha1.WorkloadDaemonSet {
		scaling = "one pod on each node"
	} else if f.Threshold != "" {
		scaling = fmt.Sprintf("%s, %d to %d pods", f.Threshold, f.MinReplicas, f.MaxReplicas)
	}
	if f.Scaling != nil && f.Scaling.Floor > f.MinReplicas {
		scaling += fmt.Sprintf(", floor %d", f.Scaling.Floor)
		if f.Scaling.Reason != "" {
			scaling += " for " + f.Scaling.Reason
		}
		if until := f.Scaling.Until; until != nil {
			scaling += " until " + until.UTC().Format(time.RFC3339)
		}
	}
	if f.Scaling != nil && f.Scaling.LastDecision != "" {
		scaling += "; last decision: " + f.Scaling.LastDecision
	}
	fmt.Fprintf(out, "  Scaling: %s\n", scaling)
	if f.Scaling != nil && f.Scaling.NextRise != nil {
		next := f.Scaling.NextRise
		fmt.Fprintf(out, "  Next rise: to %d at %s, for %s\n", next.Floor, next.Time.UTC().Format(time.RFC3339), next.Reason)
	}
}

func (f Fleet) printProblems(out *bytes.Buffer) {
	routes := f.Routes
	if routes == nil {
		return
	}
	if f.Gateway == "" {
		fmt.Fprintf(out, "  Ingresses: %d\n", routes.Ingresses)
	}
	fmt.Fprintf(out, "  Problems: %d\n", routes.Problems)
	for _, found := range routes.WorstProblems {
		fmt.Fprintf(out, "    %s\n", found)
	}
	if more := int(routes.Problems) - len(routes.WorstProblems); more > 0 {
		fmt.Fprintf(out, "    and %d more; tidegate check lists them all\n", more)
	}
}

func (f Fleet) printPods(out *bytes.Buffer) {
	if len(f.Pods) == 0 {
		out.WriteString("  No pods.\n")
		return
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "  POD\tSTATE\tRESTARTS\tCPU OF REQUEST\tMEMORY\tROUTES")
	for _, pod := range f.Pods {
		cpu, memory, routes := "-", "-", "-"
		if pod.CPUPercent != nil {
			cpu, memory = fmt.Sprintf("%d%%", *pod.CPUPercent), fmt.Sprintf("%d MiB", *pod.MemoryBytes>>20)
		}
		if pod.Lag != "" {
			routes = fmt.Sprintf("%s for %s", pod.Lag, time.Duration(pod.LagSeconds)*time.Second)
		} else if pod.State == stateReady && f.Routes != nil {
			routes = "current"
		}
		fmt.Fprintf(table, "  %s\t%s\t%d\t%s\t%s\t%s\n", pod.Name, pod.State, pod.Restarts, cpu, memory, routes)
	}
	_ = table.Flush() // Writing to a buffer cannot fail.
}
