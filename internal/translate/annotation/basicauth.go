package annotation

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"tidegate.dev/tidegate/internal/route"
	"tidegate.dev/tidegate/internal/translate/problem"
	"tidegate.dev/tidegate/internal/translate/table"
)

var basicAuthRows = table.Group{Title: "Basic and digest authentication", Rows: []table.Row{
	{Name: "auth-type", Format: table.OneOf("basic", "digest"), Invalid: problem.Dropped, Guard: table.Asks, Doc: "Requires HTTP basic or digest authentication."},
	{Name: "auth-secret", Format: table.Reference.Named("name or namespace/name"), Risk: table.Medium, Invalid: problem.Dropped, Needs: "auth-type", Guard: table.Asks, Doc: "Names the Secret with the users and their password hashes."},
	{Name: "auth-secret-type", Format: table.OneOf("auth-file", "auth-map"), Default: "auth-file", Invalid: problem.Dropped, Needs: "auth-type",
		Doc: "With `auth-file`, the Secret has an htpasswd or htdigest file under the key `auth`. With `auth-map`, it has one key for each user."},
	{Name: "auth-realm", Format: word, Risk: table.Medium, Invalid: problem.Dropped, Needs: "auth-type", Doc: "Sets the realm, which the browser shows when it asks for the password."},
}}

func (r *reader) basicAuth() {
	if !r.Has("auth-type") {
		// A chart that turns passwords off leaves its realm behind, beside an empty type.
		r.Lacks("auth-type", "auth-secret")
		if !r.IsEmpty("auth-type") {
			r.Lacks("auth-type", "auth-realm")
		}
		return
	}
	if !r.Has("auth-secret") {
		r.Lacks("auth-secret", "auth-type")
		return
	}
	data, found := r.secret("auth-secret", false)
	users, ok := data["auth"]
	if r.String("auth-secret-type") == "auth-map" {
		users = nil
		for _, name := range slices.Sorted(maps.Keys(data)) {
			users = fmt.Appendf(users, "%s:%s\n", name, strings.TrimSpace(string(data[name])))
		}
	} else if found && !ok {
		r.RejectRequests("auth-secret", problem.UnusableObject, `the Secret has no key "auth"`, "put the htpasswd file under that key, or set auth-secret-type to auth-map")
	}
	r.base.BasicAuth = &route.BasicAuth{Realm: r.String("auth-realm"), Users: route.Secret(users), Digest: r.String("auth-type") == "digest"}
	if err := route.CheckPasswords(r.base.BasicAuth.Users); err != nil && !r.base.BasicAuth.Digest {
		r.RejectRequests("auth-secret", problem.OverLimit, err.Error(), "generate the hash again with `htpasswd -B -C 10`")
	}
	if r.base.BasicAuth.Realm == "off" {
		r.RejectRequests("auth-realm", problem.InvalidValue, `the realm "off" turns authentication off in NGINX`, "choose another realm, or remove auth-type")
	}
}
