//go:build linux

package agent

import (
	"context"
	"os"
	"slices"

	"tidegate.dev/tidegate/internal/proxy/nginx"
	"tidegate.dev/tidegate/internal/route"
)

// Try has NGINX load the configuration for some records, as a pod's would, and returns what it rejects. It serves nothing.
func Try(ctx context.Context, root string, records []route.Record) ([]route.Rejection, error) {
	a := New(Options{Root: root, Address: "127.0.0.1", HTTPPort: 8080, HTTPSPort: 8443})
	defer a.tracer.Close()
	layout, remove, err := prepareLayout(a.options)
	if err != nil {
		return nil, err
	}
	defer remove()
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return nil, err
	}
	defer nowhere.Close()
	layout.NameServer = "127.0.0.1:53" // A test asks it nothing.
	a.program = nginx.Program{Layout: layout, Pipes: slices.Repeat([]*os.File{nowhere}, nginx.PipeCount)}

	ctx, cancel := a.step(ctx)
	defer cancel()
	u := a.desired.take(route.Delta{Put: records})
	s := a.desired.settings
	s.HTTP, s.Stream = withoutNames(s.HTTP), withoutNames(s.Stream)
	if s.Logs.Syslog != "" {
		s.Logs.Syslog = anyAddress
	}
	if _, err := a.acceptedPlan(ctx); err != nil {
		return nil, err
	}
	if _, err := a.snapshot(u.hosts); err != nil { // It finds the rules that the rejected parts belong to.
		return nil, err
	}
	return a.desired.allRejections(), nil
}

// anyAddress is never connected to.
const anyAddress = "127.0.0.1:9"

// withoutNames puts an address in the place of each name that NGINX would resolve as it loads. Only the cluster's DNS has them.
func withoutNames(list []route.Directive) []route.Directive {
	upstreams := map[string]bool{}
	for _, d := range list {
		if d.Name == "upstream" {
			upstreams[d.Args[0]] = true
		}
	}
	list = slices.Clone(list)
	for i, outer := range list {
		list[i].Block = slices.Clone(outer.Block)
		for j, d := range outer.Block {
			if outer.Name == "upstream" && d.Name == "server" && len(d.Args) > 0 || outer.Name == "server" && d.Name == "proxy_pass" && !upstreams[d.Args[0]] {
				list[i].Block[j].Args = append([]string{anyAddress}, d.Args[1:]...)
			}
		}
	}
	return list
}
