// Package load owns the load report: what a proxy pod measures of itself, the
// server on which the agent answers, and the client with which the operator
// reads it and orders a crowded pod to shed connections. It links no Kubernetes.
package load

import (
	"context"
	"time"

	"tidegate.dev/tidegate/internal/route"
)

// Port is where an agent serves its load report, over mutual TLS.
const Port = 10256

// MaxSize is the most CPU that a burst gives a pod, as a multiple of its own.
const MaxSize = 4

// Proxy is what the report needs of the agent.
type Proxy interface {
	// Stats returns NGINX's counters. It must return when ctx ends.
	Stats(ctx context.Context) (route.Traffic, error)
	// Alarms returns a channel that yields whenever requests have waited long for CPU, and how often they have so far.
	Alarms() (next <-chan struct{}, total uint64)
	// Shed closes about that many keep-alive connections, between requests.
	Shed(connections int)
	// ServingCPU returns the CPU time that NGINX has spent on traffic.
	ServingCPU() time.Duration
	// Ports returns the TCP ports on which NGINX takes HTTP and HTTPS.
	Ports() []int
	// StreamPorts returns those on which it passes TCP and UDP on.
	StreamPorts() (tcp, udp []int)
	// Ready reports whether the pod serves its routes and is not draining.
	Ready() bool
}

// Report is a pod's load at the moment it was asked. Totals run from the start
// of the container and the reader takes differences, so that a report is never
// older than its request and a lost one loses nothing.
type Report struct {
	// Uptime is the time of the report, in seconds on the agent's own clock.
	Uptime float64 `json:"uptime"`
	// Ready is false while the pod starts or drains.
	Ready bool `json:"ready"`

	// RequestMilli is the container's CPU request.
	RequestMilli int64 `json:"requestMilli"`
	// CPU is the container's CPU time in seconds, and AgentCPU the agent's part of it.
	CPU      float64 `json:"cpu"`
	AgentCPU float64 `json:"agentCPU"`
	// ConfigCPU is the part that is neither the agent's nor spent on traffic: testing and loading configurations, and replacing workers.
	ConfigCPU float64 `json:"configCPU,omitzero"`
	// Alarms is how often requests have waited long for CPU.
	Alarms uint64 `json:"alarms,omitzero"`
	// Periods counts the scheduler's periods, and Throttled those in which the
	// container reached its CPU limit. Without a limit both stay zero.
	Periods   uint64 `json:"periods"`
	Throttled uint64 `json:"throttled"`

	// Accepting is the length of the accept queues.
	Accepting int `json:"accepting"`
	// Unread counts accepted connections whose data NGINX has yet to read.
	// Counting them walks every socket, so only a busy pod does.
	Unread int `json:"unread"`
	// Datagrams is the total that the pod has read, and Dropped those that it had no room for. Only a pod with a UDP port counts them.
	Datagrams uint64 `json:"datagrams,omitzero"`
	Dropped   uint64 `json:"dropped,omitzero"`

	// Traffic is absent when NGINX was too busy to respond in time.
	Traffic *Traffic `json:"traffic,omitempty"`
}

// Traffic is NGINX's part of a Report.
type Traffic struct {
	// Uptime is when NGINX responded, on the clock of Report.Uptime.
	Uptime float64 `json:"uptime"`
	// Requests is the total that NGINX has begun to serve.
	Requests uint64 `json:"requests"`
	// Queued requests wait inside NGINX for their turn, and Refused is the total that never got it. Neither is in Requests.
	Queued  int    `json:"queued,omitzero"`
	Refused uint64 `json:"refused,omitzero"`
	// Sessions is the total of accepted connections and UDP sessions. Only a pod with a TCP or UDP port counts them.
	Sessions uint64 `json:"sessions,omitzero"`
	// Slots counts the connections, from clients and to backends, that cannot be closed to make room, and SlotLimit is the most for all workers.
	Slots     int `json:"slots"`
	SlotLimit int `json:"slotLimit"`
	// Connections is the number open now.
	Connections int `json:"connections"`
	// Workers is the number of cores that NGINX can use.
	Workers int `json:"workers"`
}
