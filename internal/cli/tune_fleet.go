package cli

import (
	"fmt"
	"regexp"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/cli/input/admit"
	"tidegate.dev/tidegate/internal/cli/input/manifest"
	"tidegate.dev/tidegate/internal/cli/tune"
)

// tunedFleet is the flags that describe the fleet and its cluster to tune.
type tunedFleet struct {
	file, zone                          string
	minReplicas, maxReplicas, sparePods int32
	burst, forecast                     bool
	startup, nodeStart                  time.Duration
}

// zoneName is what a schedule's timeZone takes. Go would also load "Local", and any file of the machine's zoneinfo.
var zoneName = regexp.MustCompile(`^[A-Z][-+\w]*(/[A-Z][-+\w]*)*$`)

func addTunedFleetFlags(flags *pflag.FlagSet) *tunedFleet {
	f := &tunedFleet{}
	flags.StringVar(&f.file, "fleet", "", "a file with the NginxIngressController whose scaling block to start from, or - for standard input")
	flags.Int32Var(&f.minReplicas, "min-replicas", 2, "the fleet's minReplicas")
	flags.Int32Var(&f.maxReplicas, "max-replicas", 100, "the fleet's maxReplicas")
	flags.BoolVar(&f.burst, "burst", true, "overloaded pods are resized in place to get more CPU; give --burst=false if they cannot be resized")
	flags.BoolVar(&f.forecast, "forecast", false, "simulate a fleet with forecast: true")
	flags.Int32Var(&f.sparePods, "spare-pods", 0, "the fleet's sparePods")
	flags.DurationVar(&f.startup, "startup", 4*time.Second, "how long a new pod takes to serve once it has a node")
	flags.DurationVar(&f.nodeStart, "node-start", 0, "how long a new pod waits for a node, such as 2m; without it the nodes always have room")
	flags.StringVar(&f.zone, "time-zone", "UTC", "the time zone for the report, for new schedules and for times in the file that have none, such as Europe/Berlin")
	return f
}

// read returns the fleet of --fleet, with the flags that were given on top.
func (f *tunedFleet) read(cmd *cobra.Command) (tune.Fleet, error) {
	zone, err := time.LoadLocation(f.zone)
	if err != nil || f.zone == "Local" || !zoneName.MatchString(f.zone) {
		return tune.Fleet{}, fmt.Errorf("--time-zone is %q; give a name from the IANA database, such as Europe/Berlin or UTC", f.zone)
	}
	var block v1alpha1.Scaling
	if f.file != "" {
		if block, err = f.readBlock(cmd); err != nil {
			return tune.Fleet{}, fmt.Errorf("--fleet: %w", err)
		}
	}
	given := cmd.Flags().Changed
	if given("min-replicas") {
		block.MinReplicas = &f.minReplicas
	}
	if given("max-replicas") {
		block.MaxReplicas = &f.maxReplicas
	}
	if given("burst") {
		block.Burst = &f.burst
	}
	if given("forecast") {
		block.Forecast = f.forecast
	}
	if given("spare-pods") {
		block.SparePods = f.sparePods
	}
	return tune.Fleet{Scaling: block, Startup: f.startup, NodeStart: f.nodeStart, Zone: zone}, nil
}

func (f *tunedFleet) readBlock(cmd *cobra.Command) (v1alpha1.Scaling, error) {
	set, warnings, err := manifest.Read([]string{f.file}, cmd.InOrStdin())
	if err != nil {
		return v1alpha1.Scaling{}, err
	}
	printWarnings(cmd, warnings)
	fleets := set.All(manifest.Fleet)
	if len(fleets) != 1 {
		return v1alpha1.Scaling{}, fmt.Errorf("%q has %d NginxIngressControllers of tidegate.dev; give one, as from kubectl get tide NAME -o yaml", f.file, len(fleets))
	}
	resource, err := admit.Fleet(fleets[0])
	if err != nil {
		return v1alpha1.Scaling{}, err
	}
	return resource.Spec.Scaling, nil
}
