package compat

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"tidegate.dev/tidegate/test/compat/scenario"
)

var (
	guardChoices = []tree{
		{"allowlist-source-range": "203.0.113.0/24"},
		{"whitelist-source-range": "198.51.100.7"},
		{"denylist-source-range": "192.0.2.0/24"},
		{"auth-type": "basic", "auth-secret": "users"},
		{"auth-url": "http://auth.default.svc.cluster.local:8080/"},
		{"auth-type": "basic", "auth-secret": "users", "allowlist-source-range": "203.0.113.0/24", "satisfy": "any"},
		{"auth-type": "basic", "auth-secret": "users", "allowlist-source-range": "192.0.2.0/24", "satisfy": "all"},
		{"configuration-snippet": "deny all;"},
		{"configuration-snippet": `if ($request_uri ~ "^/api/keys") { return 403; }`},
		{"server-snippet": "location /admin { return 403; }"},
		{"auth-tls-secret": "default/ca", "auth-tls-verify-client": "on"},
	}
	plainChoices = []tree{
		{"limit-rps": "1000"}, {"proxy-body-size": "2m"}, {"proxy-read-timeout": "30"}, {"enable-cors": "true"}, {"upstream-vhost": "inner"},
		{"use-regex": "true"}, {"rewrite-target": "/"}, {"backend-protocol": "HTTP"}, {"affinity": "cookie"}, {"ssl-redirect": "false"},
	}
	plainPaths = []string{"/", "/", "/admin", "/admin/", "/admin/public", "/adm", "/api", "/api/keys", "/public"}
	regexPaths = []string{"/admin(/|$)(.*)", "/api/(keys|users)", "/a[a-z]+", "/(admin|api)/keys", "/.*"}
	requested  = []string{"/", "/admin", "/admin/", "/admin/keys", "/admin/public/a", "/administer", "/api/keys", "/api/users/1", "/api/a", "/public/a"}
	spellings  = []func(string) string{
		strings.ToUpper,
		func(path string) string { return "/public/..;" + path },
		func(path string) string { return "/public/.." + path },
		func(path string) string { return "/public/%2e%2e" + path },
		func(path string) string { return `/public\..` + path },
		func(path string) string { return "/public%2F.." + path },
		func(path string) string { return "/" + path },
		func(path string) string { return "/." + path },
		func(path string) string { return path + ";x" },
		func(path string) string { return path + "/../public" },
		func(path string) string { return strings.Replace(path, "a", "%61", 1) },
	}
	junk = []string{"r/s", " {", `"`, "; }", "\n$(", "~!"}
)

func pick[T any](random *rand.Rand, list []T) T { return list[random.IntN(len(list))] }

// randomSite is some Ingresses of one namespace, which have yet to be given a host.
func randomSite(random *rand.Rand) []scenario.Ingress {
	site := make([]scenario.Ingress, 2+random.IntN(3))
	for i := range site {
		in := scenario.Ingress{Day: 1 + random.IntN(20), Path: pick(random, plainPaths), Annotations: tree{}}
		in.PathType = pick(random, []string{"Prefix", "Prefix", "Exact", "ImplementationSpecific"})
		if i == 0 || random.IntN(3) == 0 {
			maps.Copy(in.Annotations, pick(random, guardChoices))
		}
		if i == 1 && random.IntN(2) == 0 {
			in.Path, in.PathType = "/", "Prefix"
		}
		for range random.IntN(3) {
			maps.Copy(in.Annotations, pick(random, plainChoices))
		}
		switch random.IntN(10) {
		case 0, 1:
			in.Path, in.PathType, in.Annotations["use-regex"] = pick(random, regexPaths), "ImplementationSpecific", "true"
		case 2:
			if i > 0 {
				in.Path, in.PathType, in.Annotations["canary"], in.Annotations["canary-weight"] = site[0].Path, site[0].PathType, "true", "100"
			}
		case 3:
			in.Annotations["limit-connections"] = "many"
		}
		site[i] = in
	}
	return site
}

// corruptions gives the site once for each of its annotations, with a mistake in the value or in the name.
func corruptions(random *rand.Rand, site []scenario.Ingress) (changed [][]scenario.Ingress) {
	for i, in := range site {
		for _, name := range slices.Sorted(maps.Keys(in.Annotations)) {
			other, text := slices.Clone(site), in.Annotations[name].(string)
			other[i].Annotations = maps.Clone(in.Annotations)
			switch at := random.IntN(len(name)); random.IntN(4) {
			case 0:
				other[i].Annotations[name] = pick(random, junk) + text
			case 1:
				delete(other[i].Annotations, name)
				other[i].Annotations[name[:at]+name[at:at+1]+name[at:]] = text
			default:
				other[i].Annotations[name] = text + pick(random, junk)
			}
			changed = append(changed, other)
		}
	}
	return changed
}

// intruder is a younger Ingress of another namespace. Its Host is a format, for the site's domain.
func intruder(random *rand.Rand) scenario.Ingress {
	in := scenario.Ingress{Namespace: "other", Day: 25, Path: pick(random, slices.Concat(requested, regexPaths)), Annotations: tree{}}
	in.Host, in.PathType = pick(random, []string{"app.%s", "app.%s", "*.%s", "own.%s"}), pick(random, []string{"Exact", "ImplementationSpecific"})
	maps.Copy(in.Annotations, pick(random, []tree{
		{}, {"use-regex": "true"}, {"canary": "true", "canary-weight": "100"}, {"server-alias": "app.%s"}, {"satisfy": "any"},
		{"server-snippet": "satisfy any; allow all;"}, {"auth-tls-secret": "other/ca", "auth-tls-verify-client": "off"},
	}))
	return in
}

// placed gives a site's Ingresses their names, and the host app.DOMAIN.
func placed(site []scenario.Ingress, domain string) []scenario.Ingress {
	site = slices.Clone(site)
	for i := range site {
		in := &site[i]
		if in.Name = fmt.Sprint(domain, "-", i); in.Host == "" {
			in.Host = "app.%s"
		}
		in.Host = fmt.Sprintf(in.Host, domain)
		if alias, ok := in.Annotations["server-alias"].(string); ok {
			in.Annotations = tree{"server-alias": fmt.Sprintf(alias, domain)}
		}
	}
	return site
}

// Each change to a site has a host of its own, so that one start of the proxy serves them all. SEED tries other sites.
func TestNoMistakeOpensAGuard(t *testing.T) {
	staged(t, "mistakes", func(w *world) {
		const sites, requestsEach = 60, 24
		seed, _ := strconv.ParseUint(os.Getenv("SEED"), 10, 64)
		random := rand.New(rand.NewPCG(seed, 12))
		domain := func(site, version int) string { return fmt.Sprintf("s%d-v%d.test", site, version) }
		versions := make([][][]scenario.Ingress, sites)
		for i := range versions {
			site := randomSite(random)
			versions[i] = append([][]scenario.Ingress{site}, corruptions(random, site)...)
			for range 3 {
				versions[i] = append(versions[i], append(slices.Clone(site), intruder(random)))
			}
			for j, version := range versions[i] {
				w.Ingresses = append(w.Ingresses, placed(version, domain(i, j))...)
			}
		}
		w.Ingresses = append(w.Ingresses, scenario.Ingress{Name: "loaded", Annotations: tree{"proxy-buffer-size": "24k"}})
		w.rewrite()
		w.await(get("http://loaded.example.com/", tree{"status": 200}))

		ask := func(site, version int, path string) tree {
			return w.ask(get("http://app."+domain(site, version)+path, nil), 0)
		}
		statuses := map[any]int{}
		for i := range versions {
			opened := map[int]bool{}
			for range requestsEach {
				path := pick(random, requested)
				for range random.IntN(3) {
					path = pick(random, spellings)(path)
				}
				status := ask(i, 0, path)["status"]
				if statuses[status]++; status != http.StatusUnauthorized && status != http.StatusForbidden {
					continue
				}
				for j := 1; j < len(versions[i]); j++ {
					if service := ask(i, j, path)["service"]; service != nil && !opened[j] {
						opened[j] = true
						t.Errorf("%s got %v, and now reaches %s\nbefore: %s\nafter:  %s", path, status, service, describe(versions[i][0]), describe(versions[i][j]))
					}
				}
			}
		}
		// A proxy that refused everything would pass too.
		if enough := sites * requestsEach / 10; statuses[http.StatusOK] < enough || statuses[http.StatusUnauthorized]+statuses[http.StatusForbidden] < enough {
			t.Errorf("too few requests were served, or refused: %v", statuses)
		}
	})
}

func describe(site []scenario.Ingress) (text string) {
	for _, in := range site {
		text += fmt.Sprintf("\n  %s day %d: %s %s %s", in.Namespace, in.Day, in.PathType, in.Path, brief(in.Annotations))
	}
	return text
}
