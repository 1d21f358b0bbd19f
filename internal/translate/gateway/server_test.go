package gateway_test

import (
	"testing"

	"tidegate.dev/tidegate/internal/translate/annotation"
	"tidegate.dev/tidegate/internal/translate/gateway"
)

const serverSnippet = annotation.Prefix + "server-snippet"

func withSnippets(f *fixture) *fixture {
	f.fleet.Spec.Config = set{"allow-snippet-annotations": "true", "annotations-risk-level": "Critical"}
	return f
}

func TestTheOldestRoutesServerSnippetHolds(t *testing.T) {
	for id, f := range map[string]*fixture{"80 shop.test": ownFleet(t), "shop.test": sharedFleet(t)} {
		withSnippets(f).route("a/old", 1, under("/old"), serverSnippet, "deny 10.0.0.1;")
		f.route("a/plain", 2, under("/plain"))
		young := f.route("a/young", 3, under("/young"), serverSnippet, "deny 10.0.0.2;")
		f.translate().wantConditions(young, "the value of another route applies", "tidegate.dev/Served=False Conflict")
		if server := f.host(id).Server; server == nil || server.Source.Name != "old" || len(server.Snippet) == 0 {
			t.Errorf("%s has the server %+v", id, server)
		}
		for path, want := range (set{"/old": "old", "/plain": "plain", "/young": "young 503"}) {
			f.wantTaker(id, path, want)
		}
	}
}

func TestBrokenClientCertificatesCloseTheHost(t *testing.T) {
	for id, f := range map[string]*fixture{"80 shop.test": ownFleet(t), "shop.test": sharedFleet(t)} {
		f.route("a/guarded", 1, under("/guarded"), annotation.Prefix+"auth-tls-secret", "a/absent")
		f.route("a/plain", 2, under("/"))
		f.translate().wantTaker(id, "/guarded", "guarded 403")
		f.wantTaker(id, "/", "plain 403")
	}
}

func TestAnIngressKeepsItsHostsServer(t *testing.T) {
	for text, want := range (set{"deny 10.0.0.1;": "new", "deny 10.0.0.2;": "new 503"}) {
		f := withSnippets(sharedFleet(t))
		f.ingress("a/old", 2, set{"server-snippet": "deny 10.0.0.1;"}, "shop.test/")
		f.route("a/new", 1, under("/new"), serverSnippet, text)
		f.translate().wantTaker("shop.test", "/new", want)
		f.wantTaker("shop.test", "/", "old")
		if source := f.host("shop.test").Server.Source; source.Name != "old" {
			t.Errorf("the server is that of %s", source)
		}
	}
}

func TestAFlawedAnnotationNamesTheRoutesKind(t *testing.T) {
	f := sharedFleet(t)
	flawed := f.route("a/shop", 1, under("/"), annotation.Prefix+"limit-rps", "many")
	f.translate().wantConditions(flawed, "the HTTPRoute is not served", "Accepted=False UnsupportedValue")
	f.wantTaker("shop.test", "/", "shop 404")
}

func TestAClosedRouteHasItsStatus(t *testing.T) {
	for text, want := range (set{"403": "shop 403", "200": "shop 503", "": "shop 503"}) {
		f := sharedFleet(t)
		f.route("a/shop", 1, under("/"), gateway.ClosedAnnotation, text)
		f.translate().wantTaker("shop.test", "/", want)
	}
}
