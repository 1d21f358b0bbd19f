package inspect

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/cli-runtime/pkg/printers"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"tidegate.dev/tidegate/api/v1alpha1"
	"tidegate.dev/tidegate/internal/operator/fleet"
	"tidegate.dev/tidegate/internal/translate/gatewayapi"
)

// These keep a report small enough to be read before it is sent.
const (
	maxEvents    = 300
	maxIngresses = 30
	maxPodLogs   = 5
	maxLogLines  = 2000
)

// report collects sections. A section that cannot be read holds the error, since reports are made of broken clusters.
type report struct {
	*Cluster
	redactor
	progress io.Writer
	out      bytes.Buffer
}

// WriteReport writes versions, resources, events and logs as text, without anything that may be a credential.
func (c *Cluster) WriteReport(ctx context.Context, w, progress io.Writer, program any) error {
	server, err := c.clientset.Discovery().ServerVersion()
	if err != nil {
		return fmt.Errorf("reaching the cluster: %w", err)
	}
	r := &report{Cluster: c, redactor: redactor{words: map[string]bool{}}, progress: progress}
	r.add("Versions", map[string]any{"tidegate": program, "kubernetes": server.GitVersion, "time": time.Now().UTC()}, nil)

	// Values come first, so that the messages which repeat them can be cleaned.
	fleets, fleetsErr := c.fleets(ctx, nil)
	for i := range fleets {
		r.cleanSpec(&fleets[i])
	}
	events, eventsErr := r.events(ctx, fleets)
	ingresses, ingressesErr := r.ingressesWithEvents(ctx, events)
	objects, unseen := r.gatewayAPI(ctx)
	r.learnGatewayAPI(objects)
	for i := range fleets {
		r.cleanStatus(&fleets[i].Status)
	}
	r.add("Fleets", fleets, fleetsErr)
	r.add("Ingresses with events", ingresses, ingressesErr)
	r.addGateways(objects, fleets, unseen)
	r.add("Events", r.eventLines(events), eventsErr)

	var classes networkingv1.IngressClassList
	err = c.client.List(ctx, &classes)
	for i := range classes.Items {
		stripMetadata(&classes.Items[i].ObjectMeta)
	}
	r.add("IngressClasses", classes.Items, err)

	r.addOperator(ctx)
	for i := range fleets {
		r.addFleet(ctx, &fleets[i])
	}
	return printers.WriteEscaped(w, r.out.String())
}

func (r *report) add(title string, content any, err error) {
	fmt.Fprintln(r.progress, "gathered:", title)
	text, isText := content.(string)
	if !isText && err == nil {
		var data []byte
		data, err = yaml.Marshal(content)
		text = string(data)
	}
	if err != nil {
		fmt.Fprintln(r.progress, "warning:", err)
		text = fmt.Sprintln("could not be read:", err)
	}
	fmt.Fprintf(&r.out, "==== %s\n%s\n", title, text)
}

// stripMetadata leaves an object's name, age and the keys of its annotations.
func stripMetadata(m *metav1.ObjectMeta) {
	withholdAll(m.Annotations)
	*m = metav1.ObjectMeta{
		Name: m.Name, Namespace: m.Namespace, Annotations: m.Annotations,
		Generation: m.Generation, CreationTimestamp: m.CreationTimestamp, DeletionTimestamp: m.DeletionTimestamp,
	}
}

func (r *report) cleanSpec(resource *v1alpha1.NginxIngressController) {
	stripMetadata(&resource.ObjectMeta)
	spec := &resource.Spec
	r.values(spec.Config)
	withholdAll(spec.LoadBalancerAnnotations)
	withholdAll(spec.PodAnnotations)
	withholdAll(spec.ServiceAccountAnnotations)
	for _, service := range spec.AdditionalServices {
		withholdAll(service.Annotations)
	}
	if spec.Gateway != nil {
		withholdAll(spec.Gateway.Annotations)
	}
	if spec.PodTemplate != nil {
		spec.PodTemplate.Raw = []byte(strconv.Quote(withheld)) // Its variables and arguments may be credentials.
	}
	if spec.LogFormat != "" {
		spec.LogFormat = withheld
	}
	if spec.Tracing != nil {
		r.values(spec.Tracing.Tags)
	}
}

func (r *report) cleanStatus(status *v1alpha1.NginxIngressControllerStatus) {
	for i := range status.Conditions {
		status.Conditions[i].Message = r.message(status.Conditions[i].Message)
	}
	if settings := status.Settings; settings != nil {
		if settings.LastWhole != nil {
			r.values(settings.LastWhole.Config)
		}
		for i := range settings.Refused {
			settings.Refused[i].Reason = r.message(settings.Refused[i].Reason)
		}
	}
	if routes := status.Routes; routes != nil {
		for i := range routes.WorstProblems {
			routes.WorstProblems[i] = r.message(routes.WorstProblems[i])
		}
		for i := range routes.LaggingPods {
			routes.LaggingPods[i].Message = r.message(routes.LaggingPods[i].Message)
		}
	}
}

// events returns the latest of those about Ingresses, Gateway API, fleets and their objects, oldest first.
func (r *report) events(ctx context.Context, fleets []v1alpha1.NginxIngressController) ([]corev1.Event, error) {
	queries := []client.ListOption{
		client.MatchingFields{"involvedObject.kind": v1alpha1.Kind, "involvedObject.apiVersion": v1alpha1.GroupVersion.String()},
		client.MatchingFields{"involvedObject.kind": "Ingress", "source": "tidegate"},
	}
	for _, kind := range gatewayapi.Kinds {
		queries = append(queries, client.MatchingFields{"involvedObject.kind": kind.Name, "source": "tidegate"})
	}
	namespaces := map[string]bool{r.namespace: true}
	for _, resource := range fleets {
		if namespace := fleet.Namespace(&resource, r.namespace); resource.Spec.OfOneGateway() {
			// The other events there are a tenant's own.
			queries = append(queries, &client.ListOptions{Namespace: namespace, FieldSelector: fields.OneTermEqualSelector("involvedObject.name", fleet.Name(&resource))})
		} else {
			namespaces[namespace] = true
		}
	}
	for namespace := range namespaces {
		queries = append(queries, client.InNamespace(namespace))
	}
	found := map[string]corev1.Event{}
	for _, query := range queries {
		var list corev1.EventList
		if err := r.client.List(ctx, &list, query); err != nil {
			return nil, err
		}
		for _, event := range list.Items {
			found[string(event.UID)] = event
		}
	}
	events := slices.SortedFunc(maps.Values(found), func(a, b corev1.Event) int { return lastSeen(a).Compare(lastSeen(b)) })
	return events[max(0, len(events)-maxEvents):], nil
}

func lastSeen(event corev1.Event) time.Time {
	if event.LastTimestamp.IsZero() {
		return event.CreationTimestamp.UTC()
	}
	return event.LastTimestamp.UTC()
}

func (r *report) eventLines(events []corev1.Event) string {
	var lines strings.Builder
	for _, e := range events {
		about := e.InvolvedObject
		fmt.Fprintf(&lines, "%s %s %s %s %s: %s\n", lastSeen(e).Format(time.RFC3339), e.Type, e.Reason,
			about.Kind, path.Join(about.Namespace, about.Name), r.message(e.Message))
	}
	return lines.String()
}

// ingressesWithEvents returns a few of those that have events, and notes the annotation values of all for redaction.
func (r *report) ingressesWithEvents(ctx context.Context, events []corev1.Event) ([]networkingv1.Ingress, error) {
	var list networkingv1.IngressList
	if err := r.client.List(ctx, &list); err != nil {
		return nil, err
	}
	var shown []networkingv1.Ingress
	for _, ingress := range list.Items {
		for key, text := range ingress.Annotations {
			if strings.HasPrefix(key, "nginx.ingress.kubernetes.io/") {
				r.value(text)
			}
		}
		hasEvents := slices.ContainsFunc(events, func(e corev1.Event) bool { return e.InvolvedObject.UID == ingress.UID })
		if hasEvents && len(shown) < maxIngresses {
			stripMetadata(&ingress.ObjectMeta)
			shown = append(shown, ingress)
		}
	}
	return shown, nil
}

func (r *report) addOperator(ctx context.Context) {
	var deployment appsv1.Deployment
	var pods corev1.PodList
	err := r.client.Get(ctx, client.ObjectKey{Namespace: r.namespace, Name: fleet.OperatorService}, &deployment)
	if err == nil {
		err = r.client.List(ctx, &pods, client.InNamespace(r.namespace), client.MatchingLabels(deployment.Spec.Selector.MatchLabels))
	}
	r.addPods(ctx, "the operator", pods.Items, err)
}

func (r *report) addFleet(ctx context.Context, resource *v1alpha1.NginxIngressController) {
	key := client.ObjectKey{Namespace: fleet.Namespace(resource, r.namespace), Name: fleet.Name(resource)}
	var service corev1.Service
	err := r.client.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: fleet.ServiceName(resource)}, &service)
	stripMetadata(&service.ObjectMeta)
	r.add("Service of "+resource.Name, service, err)
	if resource.Autoscaled() {
		var autoscaler autoscalingv2.HorizontalPodAutoscaler
		err = r.client.Get(ctx, key, &autoscaler)
		stripMetadata(&autoscaler.ObjectMeta)
		r.add("Autoscaler of "+resource.Name, autoscaler, err)
	}
	pods, err := r.pods(ctx, resource)
	r.addPods(ctx, resource.Name, pods, err)
}

// addPods leaves out the pods' specs, into which admission may have put anything, and all logs but Tidegate's.
func (r *report) addPods(ctx context.Context, owner string, pods []corev1.Pod, err error) {
	type summary struct {
		Name     string `json:"name"`
		Node     string `json:"node,omitempty"`
		Image    string `json:"image"`
		State    string `json:"state"`
		Restarts int32  `json:"restarts"`
		LastExit string `json:"lastExit,omitempty"`
		// container is Tidegate's own.
		container string
	}
	var summaries []summary
	for _, pod := range pods {
		own := ownContainer(&pod)
		state, status := stateOf(&pod, own.Name)
		s := summary{Name: pod.Name, Node: pod.Spec.NodeName, Image: own.Image, State: state, Restarts: status.RestartCount, container: own.Name}
		if last := status.LastTerminationState.Terminated; last != nil {
			s.LastExit = fmt.Sprintf("%s (%d) at %s", last.Reason, last.ExitCode, last.FinishedAt.UTC().Format(time.RFC3339))
		}
		summaries = append(summaries, s)
	}
	r.add("Pods of "+owner, summaries, err)

	slices.SortStableFunc(summaries, func(a, b summary) int { return cmp.Compare(b.Restarts, a.Restarts) })
	for _, s := range summaries[:min(len(summaries), maxPodLogs)] {
		for _, previous := range []bool{true, false} {
			title := "Log of " + s.Name
			if previous && s.Restarts == 0 {
				continue
			} else if previous {
				title += " before its restart"
			}
			text, err := r.clientset.CoreV1().Pods(pods[0].Namespace).GetLogs(s.Name, &corev1.PodLogOptions{
				Container: s.container, Previous: previous, TailLines: new(int64(maxLogLines)),
			}).DoRaw(ctx)
			r.add(title, r.log(string(text)), err)
		}
	}
}
