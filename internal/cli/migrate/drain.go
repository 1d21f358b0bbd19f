package migrate

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
)

const (
	// chartGrace is the chart's terminationGracePeriodSeconds. The others are the most that the fields of spec.drain take.
	chartGrace     = 300
	longestWait    = 3600
	longestTimeout = 86400
)

var sleepCommand = regexp.MustCompile(`\bsleep +(\d{1,5})(m?)`)

// takeDrain carries a wait over only where it is longer than the fleet's would be.
func (old *install) takeDrain() {
	// The kubelet signals the controller, which starts its grace period, only once the hook has ended.
	wait := old.preStopSleep()
	if text := old.flags["shutdown-grace-period"]; text != "" {
		seconds, err := strconv.ParseUint(text, 10, 31)
		wait += int64(seconds)
		if err != nil {
			old.notCarried("--shutdown-grace-period", "%q is not a number of seconds; set spec.drain.balancerWaitSeconds", text)
		}
	}
	usual := fleet.TimingOf(old.Resource, old.likelyCloud())
	longer := func(field string, seconds int64, usual time.Duration) *int32 {
		if seconds > int64(usual.Seconds()) {
			return new(int32(min(seconds, longestWait)))
		}
		if seconds > 0 {
			old.note("spec.drain."+field, "the old value of %d s is not carried over, since it is no longer than the default, which depends on the cloud and may be %.0f s here", seconds, usual.Seconds())
		}
		return nil
	}
	drain := &old.spec.Drain
	drain.BalancerWaitSeconds = longer("balancerWaitSeconds", wait, usual.Wait)
	drain.MinReadySeconds = longer("minReadySeconds", int64(old.minReady), usual.MinReady)
	if grace := old.pod.Spec.TerminationGracePeriodSeconds; grace != nil && *grace > chartGrace && *grace-wait > int64(old.Resource.DrainTimeout().Seconds()) {
		drain.TimeoutSeconds = new(int32(min(*grace-wait, longestTimeout)))
	}
}

func (old *install) preStopSleep() (seconds int64) {
	lifecycle := cmp.Or(old.container.Lifecycle, &corev1.Lifecycle{})
	if lifecycle.PostStart != nil {
		old.notCarried("postStart hook", "it was written for ingress-nginx's image; if the proxy needs it, add it in spec.podTemplate")
	}
	switch hook := lifecycle.PreStop; {
	case hook == nil:
	case hook.Sleep != nil:
		seconds = hook.Sleep.Seconds
	case hook.Exec != nil:
		if sleep := sleepCommand.FindStringSubmatch(strings.Join(hook.Exec.Command, " ")); sleep != nil {
			seconds, _ = strconv.ParseInt(sleep[1], 10, 64) // The pattern matches only small numbers.
			if sleep[2] == "m" {
				seconds *= 60
			}
		}
	}
	return seconds
}

// likelyCloud goes by the Services' annotations. Where they do not tell, it is the cloud with the longest waits.
func (old *install) likelyCloud() v1alpha1.Cloud {
	var keys string
	for _, service := range old.spec.Services() {
		for key := range service.Annotations {
			keys += key + " "
		}
	}
	switch {
	case strings.Contains(keys, "/aws-"):
		return v1alpha1.CloudAWS
	case strings.Contains(keys, "cloud.google.com/") || strings.Contains(keys, "gke.io/"):
		return v1alpha1.CloudGCP
	case strings.Contains(keys, "/azure-"):
		return v1alpha1.CloudAzure
	default:
		return v1alpha1.CloudAWS
	}
}
