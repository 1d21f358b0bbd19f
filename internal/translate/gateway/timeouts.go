package gateway

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/value"
)

// forever is the longest timeout that NGINX takes, in milliseconds: 24 days.
const forever = math.MaxInt32

func readDuration(field string, given *gatewayv1.Duration) (int, []finding) {
	span, err := time.ParseDuration(string(ptr.Deref(given, "0s")))
	if err != nil || span < 0 || span > 0 && span < time.Millisecond {
		return 0, []finding{unsupported(field, value.Quote(string(*given))+" is not a duration", `write one such as "30s" or "500ms"`)}
	}
	return int(min(span.Milliseconds(), forever)), nil
}

func (a *action) readTimeouts(given webRule) []finding {
	timeouts := ptr.Deref(given.Timeouts, gatewayv1.HTTPRouteTimeouts{})
	if timeouts.Request == nil && timeouts.BackendRequest == nil {
		return nil
	}
	request, found := readDuration(given.field+".timeouts.request", timeouts.Request)
	attempt, more := readDuration(given.field+".timeouts.backendRequest", timeouts.BackendRequest)
	a.idleTimeout = cmp.Or(attempt, request, forever)
	if request+attempt > 0 {
		a.deadlines = &route.Deadlines{Request: request, Attempt: attempt}
	}
	return append(found, more...)
}

func (a *action) readRetry(given webRule) []finding {
	if given.Retry == nil {
		return nil
	}
	field := given.field + ".retry"
	backoff, found := readDuration(field+".backoff", given.Retry.Backoff)
	repeat := &route.Repeat{Times: ptr.Deref(given.Retry.Attempts, 1), Backoff: backoff}
	for _, code := range given.Retry.Codes {
		repeat.Codes = append(repeat.Codes, int(code))
		if !route.CanRepeat(int(code)) {
			found = append(found, unsupported(field+".codes", fmt.Sprintf("%d cannot be retried", code), "write statuses from 400 to 599, other than 408, 444 and 499"))
		}
	}
	slices.Sort(repeat.Codes)
	repeat.Codes = slices.Compact(repeat.Codes)
	switch {
	case repeat.Times < 0 || repeat.Times > route.MaxRepeats:
		found = append(found, unsupported(field+".attempts", "it is out of range", fmt.Sprintf("write a number from 0 to %d", route.MaxRepeats)))
	case repeat.Times == 0:
		a.retry = &route.Retry{}
	default:
		a.repeat = repeat
	}
	return found
}
