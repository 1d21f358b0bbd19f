package traffic

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"tidegate.dev/tidegate/internal/live"
	"tidegate.dev/tidegate/internal/operator/operatortest"
	"tidegate.dev/tidegate/internal/operator/routing"
	"tidegate.dev/tidegate/internal/pki"
	"tidegate.dev/tidegate/internal/pki/pkitest"
	_ "tidegate.dev/tidegate/test/programs"
)

var cluster operatortest.Cluster

func TestMain(m *testing.M) { operatortest.Main(m, &cluster) }

func TestATicketOpensOnlyItsNamespace(t *testing.T) {
	system, team := cluster.Namespace(t), cluster.Namespace(t)
	api, err := client.NewWithWatch(cluster.Config, client.Options{Scheme: cluster.Client.Scheme()})
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	identity := pkitest.New(t).Identity(pki.OperatorName)
	routes := routing.New(api, logr.Discard(), routing.Options{Namespace: system, Identity: identity})
	operatortest.Run(t, func(ctx context.Context) error { return routes.Run(ctx, listener) })
	server := New(api, Options{Namespace: system, Identity: identity, Routes: routes})
	get := func(ticket, target string) int {
		request, response := httptest.NewRequest(http.MethodGet, live.Prefix+target, nil), httptest.NewRecorder()
		request.Header.Set(live.TicketHeader, ticket)
		server.ServeHTTP(response, request)
		return response.Code
	}
	if status := get("", "ticket?namespace="+team); status != http.StatusMisdirectedRequest {
		t.Errorf("a replica that does not lead responds with %d", status)
	}
	operatortest.Run(t, server.Lead)
	ticketOf := func(namespace string) string {
		var event corev1.Event
		operatortest.Eventually(t, func() error {
			if status := get("", "ticket?namespace="+namespace); status != http.StatusOK {
				return fmt.Errorf("the status is %d", status)
			}
			return api.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: live.TicketEvent}, &event)
		})
		return event.Annotations[live.TicketAnnotation]
	}
	narrow, wide := ticketOf(team), ticketOf(system)

	for _, c := range []struct {
		ticket, target string
		want           int
	}{
		{"", "traffic?namespace=" + team, http.StatusUnauthorized},
		{"guess", "traffic", http.StatusUnauthorized},
		{"", "ticket?namespace=absent", http.StatusOK},
		{narrow, "traffic?namespace=" + team, http.StatusOK},
		{narrow, "traffic", http.StatusForbidden},
		{narrow, "traffic?namespace=other&namespace=" + team, http.StatusForbidden},
		{narrow, "inspect?sourceName=a&sourceNamespace=" + team + "&namespace=" + team, http.StatusOK},
		{narrow, "inspect?sourceName=a&sourceNamespace=other&namespace=" + team, http.StatusForbidden},
		{narrow, "config?namespace=" + team, http.StatusForbidden},
		{narrow, "%63onfig?namespace=" + team, http.StatusForbidden},
		{narrow, "faults?namespace=" + team, http.StatusNotFound},
		{wide, "traffic", http.StatusOK},
		{wide, "traffic?namespace=" + team, http.StatusOK},
		{wide, "config?fleet=absent", http.StatusNotFound},
	} {
		if got := get(c.ticket, c.target); got != c.want {
			t.Errorf("%s with the ticket %q gives %d, want %d", c.target, c.ticket, got, c.want)
		}
	}
}
