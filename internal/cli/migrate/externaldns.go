package migrate

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"tidegate.dev/tidegate/internal/cli/input/manifest"
)

// ExternalDNS is a release of external-dns's own chart, which does what one of AKS's resources did.
type ExternalDNS struct {
	From      string         `json:"from"`
	Release   string         `json:"release"`
	Namespace string         `json:"namespace"`
	Values    map[string]any `json:"values"`
	remarks
}

// aksDNS is the spec of AKS's ExternalDNS and ClusterExternalDNS.
type aksDNS struct {
	ResourceName       string   `json:"resourceName"`
	ResourceNamespace  string   `json:"resourceNamespace"`
	TenantID           string   `json:"tenantID"`
	DNSZoneResourceIDs []string `json:"dnsZoneResourceIDs"`
	ResourceTypes      []string `json:"resourceTypes"`
	Identity           struct {
		ServiceAccount string `json:"serviceAccount"`
		ClientID       string `json:"clientID"`
	} `json:"identity"`
	Filters struct {
		GatewayLabels         string `json:"gatewayLabels"`
		RouteAndIngressLabels string `json:"routeAndIngressLabels"`
	} `json:"filters"`
}

var (
	zoneID     = regexp.MustCompile(`(?i)^/subscriptions/([^/]+)/resourceGroups/([^/]+)/providers/Microsoft\.Network/(private)?dnsZones/([^/]+)/?$`)
	dnsSources = map[string][]string{"ingress": {"ingress"}, "gateway": {"gateway-httproute", "gateway-grpcroute"}}
)

func externalDNS(in Input) (all []*ExternalDNS, err error) {
	for _, object := range slices.Concat(in.All(manifest.ClusterExternalDNS), in.All(manifest.ExternalDNS)) {
		var resource struct {
			Spec aksDNS `json:"spec"`
		}
		if err := object.Decode(&resource); err != nil {
			return nil, err
		}
		spec := resource.Spec
		name := cmp.Or(spec.ResourceName, object.Name)
		// AKS's objects are named NAME-external-dns, as those of a release NAME would be.
		e := &ExternalDNS{
			From: "AKS's " + object.String(), Release: "external-dns-" + name, Namespace: cmp.Or(object.Namespace, spec.ResourceNamespace, aksNamespace),
			Values: map[string]any{}, remarks: remarks{[]Note{}, []Note{}},
		}
		if err := cmp.Or(e.takeZones(object, spec), e.takeSources(object, spec), e.takeOwner(in, name+"-external-dns")); err != nil {
			return nil, err
		}
		e.note("release", "install it, and then delete AKS's resource, since both write the same records")
		all = append(all, e)
	}
	return all, nil
}

func (e *ExternalDNS) takeZones(object *manifest.Object, spec aksDNS) error {
	var first, domains []string
	for i, id := range spec.DNSZoneResourceIDs {
		field, zone := fmt.Sprintf("spec.dnsZoneResourceIDs[%d]", i), zoneID.FindStringSubmatch(id)
		if zone == nil {
			return object.Faultf(field, "%q is not a zone's ID; write /subscriptions/ID/resourceGroups/GROUP/providers/Microsoft.Network/dnszones/ZONE", id)
		}
		if i == 0 {
			first = zone
		} else if !slices.EqualFunc(first[1:4], zone[1:4], strings.EqualFold) {
			return object.Faultf(field, "its subscription, resource group or type (public or private) differs from the first zone's; give it a resource of its own")
		}
		domains = append(domains, zone[4])
	}
	if first == nil {
		return object.Faultf("spec.dnsZoneResourceIDs", "is empty; list the IDs of the zones")
	}
	provider := "azure"
	if first[3] != "" {
		provider = "azure-private-dns"
	}
	azure := map[string]any{"subscriptionId": first[1], "resourceGroup": first[2]}
	if spec.TenantID != "" {
		azure["tenantId"] = spec.TenantID
	}
	switch identity := spec.Identity; {
	case identity.ServiceAccount != "":
		azure["useWorkloadIdentityExtension"] = true
		e.Values["serviceAccount"] = map[string]any{"create": false, "name": identity.ServiceAccount}
		e.Values["podLabels"] = map[string]any{"azure.workload.identity/use": "true"}
	case identity.ClientID != "":
		azure["useManagedIdentityExtension"], azure["userAssignedIdentityID"] = true, identity.ClientID
	default:
		return object.Faultf("spec.identity", "names no identity; set serviceAccount")
	}
	file, err := json.Marshal(azure)
	e.Values["provider"], e.Values["domainFilters"] = map[string]any{"name": provider}, domains
	e.Values["secretConfiguration"] = map[string]any{"enabled": true, "mountPath": "/etc/kubernetes", "data": map[string]any{"azure.json": string(file)}}
	return err
}

func (e *ExternalDNS) takeSources(object *manifest.Object, spec aksDNS) error {
	var sources []string
	for i, kind := range spec.ResourceTypes {
		if dnsSources[strings.ToLower(kind)] == nil {
			return object.Faultf(fmt.Sprintf("spec.resourceTypes[%d]", i), "%q is not a source of records; write ingress or gateway", kind)
		}
		sources = append(sources, dnsSources[strings.ToLower(kind)]...)
	}
	if sources == nil {
		return object.Faultf("spec.resourceTypes", "is empty; list ingress, gateway or both")
	}
	// The TXT records of wildcard hosts have this in their names.
	args := []string{"--txt-wildcard-replacement=approutingwildcard"}
	if labels := spec.Filters.RouteAndIngressLabels; labels != "" {
		args = append(args, "--label-filter="+labels)
	}
	if labels := spec.Filters.GatewayLabels; labels != "" {
		args = append(args, "--gateway-label-filter="+labels)
	}
	if object.GroupKind == manifest.ExternalDNS {
		e.Values["namespaced"] = true
		if slices.Contains(sources, dnsSources["gateway"][0]) {
			args = append(args, "--gateway-namespace="+e.Namespace)
		}
	}
	e.Values["sources"], e.Values["extraArgs"] = sources, args
	return nil
}

// takeOwner reads the ID by which external-dns knows its records. AKS takes it from the cluster, so only its Deployment has it.
func (e *ExternalDNS) takeOwner(in Input, name string) error {
	var deployment appsv1.Deployment
	if object := in.Get(manifest.Key{GroupKind: manifest.Deployment, Namespace: e.Namespace, Name: name}); object != nil {
		if err := object.Decode(&deployment); err != nil {
			return err
		}
	}
	for _, container := range deployment.Spec.Template.Spec.Containers {
		if owner := parseFlags(container, e.Namespace)["txt-owner-id"]; owner != "" {
			e.Values["txtOwnerId"], e.Values["policy"] = owner, "sync"
			return nil
		}
	}
	e.Values["policy"] = "upsert-only"
	e.notCarried("txtOwnerId", "without it, no existing record is updated; copy --txt-owner-id from the Deployment %s/%s, which is not in the input, and then set policy to sync", e.Namespace, name)
	return nil
}
