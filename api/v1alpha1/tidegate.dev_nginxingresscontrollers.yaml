---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: nginxingresscontrollers.tidegate.dev
spec:
  group: tidegate.dev
  names:
    kind: NginxIngressController
    listKind: NginxIngressControllerList
    plural: nginxingresscontrollers
    shortNames:
    - tide
    singular: nginxingresscontroller
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ingressClassName
      name: Class
      type: string
    - jsonPath: .spec.scaling.threshold
      name: Threshold
      type: string
    - jsonPath: .status.controllerReadyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.address
      name: Address
      type: string
    - jsonPath: .status.conditions[?(@.type=="Available")].status
      name: Available
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: NginxIngressController is one autoscaled fleet of NGINX pods,
          which serves the Ingresses of one class.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            default: {}
            description: The desired state of the fleet. Every field is optional.
            properties:
              additionalIngressClassNames:
                description: Additional ingress classes that the fleet serves. The
                  operator creates their IngressClasses, unless shadow or useExistingIngressClass
                  is set.
                items:
                  maxLength: 253
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                  type: string
                maxItems: 16
                type: array
                x-kubernetes-list-type: set
              additionalServices:
                description: Additional Services in front of the same pods, such as
                  an internal load balancer beside a public one.
                items:
                  description: |-
                    AdditionalService is another Service in front of the pods. Its annotations and loadBalancerSourceRanges are set here, whereas those of the main
                    Service are at the top of the spec.
                  properties:
                    allocateLoadBalancerNodePorts:
                      description: Set to false for a load balancer that needs no
                        node ports.
                      type: boolean
                    annotations:
                      additionalProperties:
                        type: string
                      description: The Service's annotations, which configure the
                        cloud's load balancer.
                      type: object
                    externalIPs:
                      description: IP addresses that are routed to the nodes, and
                        on which the nodes accept the Service's traffic.
                      items:
                        maxLength: 45
                        type: string
                        x-kubernetes-validations:
                        - message: write an IP address, such as 203.0.113.7
                          rule: isIP(self)
                      maxItems: 64
                      type: array
                      x-kubernetes-list-type: atomic
                    externalTrafficPolicy:
                      description: Local, the default, keeps the client's address.
                        Cluster lets every node take traffic.
                      enum:
                      - Local
                      - Cluster
                      type: string
                    internalTrafficPolicy:
                      description: With Local, a client in the cluster reaches only
                        the pod on its own node. Defaults to Cluster.
                      enum:
                      - Local
                      - Cluster
                      type: string
                    ipFamilies:
                      description: IPv4, IPv6 or both, the primary one first. Defaults
                        to the cluster's primary family.
                      items:
                        description: |-
                          IPFamily represents the IP Family (IPv4 or IPv6). This type is used
                          to express the family of an IP expressed by a type (e.g. service.spec.ipFamilies).
                        enum:
                        - IPv4
                        - IPv6
                        type: string
                      maxItems: 2
                      type: array
                      x-kubernetes-list-type: set
                    ipFamilyPolicy:
                      description: 'The Service''s IP family policy: SingleStack (the
                        default), PreferDualStack or RequireDualStack.'
                      enum:
                      - SingleStack
                      - PreferDualStack
                      - RequireDualStack
                      type: string
                    labels:
                      additionalProperties:
                        type: string
                      description: Additional labels for the Service.
                      maxProperties: 64
                      type: object
                      x-kubernetes-validations:
                      - message: Tidegate finds its Services by tidegate.dev/fleet
                          and app.kubernetes.io/managed-by; choose another key
                        rule: '!(''tidegate.dev/fleet'' in self) && !(''app.kubernetes.io/managed-by''
                          in self)'
                    loadBalancerClass:
                      description: The load balancer implementation. Kubernetes does
                        not let a Service change it; delete the Service after a change.
                      maxLength: 317
                      minLength: 1
                      type: string
                    loadBalancerIP:
                      description: The IP address to request from the load balancer,
                        for providers that have no annotation for that.
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: write an IP address, such as 203.0.113.7
                        rule: isIP(self)
                    loadBalancerSourceRanges:
                      description: The client addresses that the load balancer allows,
                        as CIDRs. Defaults to all.
                      items:
                        maxLength: 64
                        type: string
                        x-kubernetes-validations:
                        - message: write a CIDR, such as 203.0.113.0/24, or 203.0.113.7/32
                            for one address
                          rule: isCIDR(self.trim())
                      maxItems: 500
                      type: array
                      x-kubernetes-list-type: atomic
                    name:
                      description: |-
                        The Service's name. For spec.service it defaults to PREFIX-NAME.
                        A Service that another controller created is not changed until spec.takeover is Adopt.
                      maxLength: 63
                      pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                      type: string
                    nodePorts:
                      description: Fixed node ports for 80 and 443. Kubernetes picks
                        those that are left out.
                      properties:
                        http:
                          description: The node port of HTTP.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        https:
                          description: The node port of HTTPS.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                      type: object
                    ports:
                      description: |-
                        The Service's ports, in addition to those of tcpServices, udpServices and gateway.ports.
                        Defaults to 80 with the targetPort http and 443 with the targetPort https. Write [] for none.
                      items:
                        description: ServicePort is a TCP port of a Service, and its
                          target in the pods.
                        properties:
                          appProtocol:
                            description: The application protocol, by which Azure's
                              load balancer chooses its probe.
                            maxLength: 317
                            type: string
                          name:
                            description: The port's name, by which a load balancer's
                              annotations may refer to it.
                            maxLength: 63
                            pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                            type: string
                          nodePort:
                            description: A fixed node port.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          port:
                            description: The port that clients connect to.
                            format: int32
                            maximum: 65535
                            minimum: 1
                            type: integer
                          targetPort:
                            anyOf:
                            - type: integer
                            - type: string
                            description: |-
                              The target in the pods: http, https, or the number or name of a port on which a snippet or a sidecar listens.
                              If the load balancer terminates TLS, give port 443 the target http.
                            x-kubernetes-int-or-string: true
                            x-kubernetes-validations:
                            - message: write a port from 1 to 65535, or its name
                              rule: type(self) in [string] || (self >= 1 && self <=
                                65535)
                        required:
                        - name
                        - port
                        - targetPort
                        type: object
                      maxItems: 16
                      type: array
                      x-kubernetes-list-map-keys:
                      - port
                      x-kubernetes-list-type: map
                    sessionAffinity:
                      description: With ClientIP, a client's connections go to one
                        pod. Defaults to None.
                      enum:
                      - None
                      - ClientIP
                      type: string
                    streamPorts:
                      description: Which ports of tcpServices, udpServices and gateway.ports
                        this Service exposes. Defaults to all. Write [] for none.
                      items:
                        description: PortNumber is a TCP or UDP port.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      maxItems: 400
                      type: array
                      x-kubernetes-list-type: set
                    trafficDistribution:
                      description: 'Keeps traffic near its client, as on a Service:
                        PreferClose, PreferSameZone or PreferSameNode.'
                      enum:
                      - PreferClose
                      - PreferSameZone
                      - PreferSameNode
                      type: string
                    type:
                      description: 'The Service''s type: LoadBalancer (the default),
                        NodePort or ClusterIP.'
                      enum:
                      - LoadBalancer
                      - NodePort
                      - ClusterIP
                      type: string
                  type: object
                  x-kubernetes-validations:
                  - message: only a load balancer filters by source; set type to LoadBalancer,
                      or remove loadBalancerSourceRanges
                    rule: '!has(self.type) || self.type == ''LoadBalancer'' || !has(self.loadBalancerSourceRanges)'
                  - message: loadBalancerClass and loadBalancerIP need type LoadBalancer;
                      remove them or change the type
                    rule: '!has(self.type) || self.type == ''LoadBalancer'' || (!has(self.loadBalancerClass)
                      && !has(self.loadBalancerIP))'
                  - message: allocateLoadBalancerNodePorts needs type LoadBalancer;
                      remove it or change the type
                    rule: '!has(self.type) || self.type == ''LoadBalancer'' || !has(self.allocateLoadBalancerNodePorts)'
                  - message: a ClusterIP Service takes no traffic from outside; remove
                      nodePorts and externalTrafficPolicy or change the type
                    rule: '!has(self.type) || self.type != ''ClusterIP'' || (!has(self.nodePorts)
                      && (!has(self.externalTrafficPolicy) || has(self.externalIPs)))'
                  - message: two ipFamilies need ipFamilyPolicy PreferDualStack or
                      RequireDualStack
                    rule: '!has(self.ipFamilies) || size(self.ipFamilies) < 2 || (has(self.ipFamilyPolicy)
                      && self.ipFamilyPolicy != ''SingleStack'')'
                  - message: ports and nodePorts are both set; remove nodePorts, and
                      give each of ports its nodePort
                    rule: '!has(self.ports) || !has(self.nodePorts)'
                maxItems: 8
                type: array
                x-kubernetes-list-type: atomic
                x-kubernetes-validations:
                - message: give each Service a name
                  rule: self.all(s, has(s.name))
              affinity:
                description: The pods' affinity. The pods are spread over nodes and
                  zones with or without it.
                properties:
                  nodeAffinity:
                    description: Describes node affinity scheduling rules for the
                      pod.
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          The scheduler will prefer to schedule pods to nodes that satisfy
                          the affinity expressions specified by this field, but it may choose
                          a node that violates one or more of the expressions. The node that is
                          most preferred is the one with the greatest sum of weights, i.e.
                          for each node that meets all of the scheduling requirements (resource
                          request, requiredDuringScheduling affinity expressions, etc.),
                          compute a sum by iterating through the elements of this field and adding
                          "weight" to the sum if the node matches the corresponding matchExpressions; the
                          node(s) with the highest sum are the most preferred.
                        items:
                          description: |-
                            An empty preferred scheduling term matches all objects with implicit weight 0
                            (i.e. it's a no-op). A null preferred scheduling term matches no objects (i.e. is also a no-op).
                          properties:
                            preference:
                              description: A node selector term, associated with the
                                corresponding weight.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements
                                    by node's labels.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchFields:
                                  description: A list of node selector requirements
                                    by node's fields.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                              x-kubernetes-map-type: atomic
                            weight:
                              description: Weight associated with matching the corresponding
                                nodeSelectorTerm, in the range 1-100.
                              format: int32
                              type: integer
                          required:
                          - preference
                          - weight
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          If the affinity requirements specified by this field are not met at
                          scheduling time, the pod will not be scheduled onto the node.
                          If the affinity requirements specified by this field cease to be met
                          at some point during pod execution (e.g. due to an update), the system
                          may or may not try to eventually evict the pod from its node.
                        properties:
                          nodeSelectorTerms:
                            description: Required. A list of node selector terms.
                              The terms are ORed.
                            items:
                              description: |-
                                A null or empty node selector term matches no objects. The requirements of
                                them are ANDed.
                                The TopologySelectorTerm type implements a subset of the NodeSelectorTerm.
                              properties:
                                matchExpressions:
                                  description: A list of node selector requirements
                                    by node's labels.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchFields:
                                  description: A list of node selector requirements
                                    by node's fields.
                                  items:
                                    description: |-
                                      A node selector requirement is a selector that contains values, a key, and an operator
                                      that relates the key and values.
                                    properties:
                                      key:
                                        description: The label key that the selector
                                          applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          Represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists, DoesNotExist. Gt, and Lt.
                                        type: string
                                      values:
                                        description: |-
                                          An array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. If the operator is Gt or Lt, the values
                                          array must have a single element, which will be interpreted as an integer.
                                          This array is replaced during a strategic merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                              type: object
                              x-kubernetes-map-type: atomic
                            type: array
                            x-kubernetes-list-type: atomic
                        required:
                        - nodeSelectorTerms
                        type: object
                        x-kubernetes-map-type: atomic
                    type: object
                  podAffinity:
                    description: Describes pod affinity scheduling rules (e.g. co-locate
                      this pod in the same node, zone, etc. as some other pod(s)).
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          The scheduler will prefer to schedule pods to nodes that satisfy
                          the affinity expressions specified by this field, but it may choose
                          a node that violates one or more of the expressions. The node that is
                          most preferred is the one with the greatest sum of weights, i.e.
                          for each node that meets all of the scheduling requirements (resource
                          request, requiredDuringScheduling affinity expressions, etc.),
                          compute a sum by iterating through the elements of this field and adding
                          "weight" to the sum if the node has pods which matches the corresponding podAffinityTerm; the
                          node(s) with the highest sum are the most preferred.
                        items:
                          description: The weights of all of the matched WeightedPodAffinityTerm
                            fields are added per-node to find the most preferred node(s)
                          properties:
                            podAffinityTerm:
                              description: Required. A pod affinity term, associated
                                with the corresponding weight.
                              properties:
                                labelSelector:
                                  description: |-
                                    A label query over a set of resources, in this case pods.
                                    If it's null, this PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  description: |-
                                    MatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                    Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  description: |-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                    Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  description: |-
                                    A label query over the set of namespaces that the term applies to.
                                    The term is applied to the union of the namespaces selected by this field
                                    and the ones listed in the namespaces field.
                                    null selector and null or empty namespaces list means "this pod's namespace".
                                    An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  description: |-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field
                                    and the ones selected by namespaceSelector.
                                    null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  description: |-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                    the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                    whose value of the label with key topologyKey matches that of any node on which any of the
                                    selected pods is running.
                                    Empty topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            weight:
                              description: |-
                                weight associated with matching the corresponding podAffinityTerm,
                                in the range 1-100.
                              format: int32
                              type: integer
                          required:
                          - podAffinityTerm
                          - weight
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          If the affinity requirements specified by this field are not met at
                          scheduling time, the pod will not be scheduled onto the node.
                          If the affinity requirements specified by this field cease to be met
                          at some point during pod execution (e.g. due to a pod label update), the
                          system may or may not try to eventually evict the pod from its node.
                          When there are multiple elements, the lists of nodes corresponding to each
                          podAffinityTerm are intersected, i.e. all terms must be satisfied.
                        items:
                          description: |-
                            Defines a set of pods (namely those matching the labelSelector
                            relative to the given namespace(s)) that this pod should be
                            co-located (affinity) or not co-located (anti-affinity) with,
                            where co-located is defined as running on a node whose value of
                            the label with key <topologyKey> matches that of any node on which
                            a pod of the set of pods is running
                          properties:
                            labelSelector:
                              description: |-
                                A label query over a set of resources, in this case pods.
                                If it's null, this PodAffinityTerm matches with no Pods.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. This array is replaced during a strategic
                                          merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                    map is equivalent to an element of matchExpressions, whose key field is "key", the
                                    operator is "In", and the values array contains only "value". The requirements are ANDed.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            matchLabelKeys:
                              description: |-
                                MatchLabelKeys is a set of pod label keys to select which pods will
                                be taken into consideration. The keys are used to lookup values from the
                                incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                to select the group of existing pods which pods will be taken into consideration
                                for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                pod labels will be ignored. The default value is empty.
                                The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                Also, matchLabelKeys cannot be set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            mismatchLabelKeys:
                              description: |-
                                MismatchLabelKeys is a set of pod label keys to select which pods will
                                be taken into consideration. The keys are used to lookup values from the
                                incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                to select the group of existing pods which pods will be taken into consideration
                                for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                pod labels will be ignored. The default value is empty.
                                The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            namespaceSelector:
                              description: |-
                                A label query over the set of namespaces that the term applies to.
                                The term is applied to the union of the namespaces selected by this field
                                and the ones listed in the namespaces field.
                                null selector and null or empty namespaces list means "this pod's namespace".
                                An empty selector ({}) matches all namespaces.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. This array is replaced during a strategic
                                          merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                    map is equivalent to an element of matchExpressions, whose key field is "key", the
                                    operator is "In", and the values array contains only "value". The requirements are ANDed.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            namespaces:
                              description: |-
                                namespaces specifies a static list of namespace names that the term applies to.
                                The term is applied to the union of the namespaces listed in this field
                                and the ones selected by namespaceSelector.
                                null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            topologyKey:
                              description: |-
                                This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                whose value of the label with key topologyKey matches that of any node on which any of the
                                selected pods is running.
                                Empty topologyKey is not allowed.
                              type: string
                          required:
                          - topologyKey
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                  podAntiAffinity:
                    description: Describes pod anti-affinity scheduling rules (e.g.
                      avoid putting this pod in the same node, zone, etc. as some
                      other pod(s)).
                    properties:
                      preferredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          The scheduler will prefer to schedule pods to nodes that satisfy
                          the anti-affinity expressions specified by this field, but it may choose
                          a node that violates one or more of the expressions. The node that is
                          most preferred is the one with the greatest sum of weights, i.e.
                          for each node that meets all of the scheduling requirements (resource
                          request, requiredDuringScheduling anti-affinity expressions, etc.),
                          compute a sum by iterating through the elements of this field and subtracting
                          "weight" from the sum if the node has pods which matches the corresponding podAffinityTerm; the
                          node(s) with the highest sum are the most preferred.
                        items:
                          description: The weights of all of the matched WeightedPodAffinityTerm
                            fields are added per-node to find the most preferred node(s)
                          properties:
                            podAffinityTerm:
                              description: Required. A pod affinity term, associated
                                with the corresponding weight.
                              properties:
                                labelSelector:
                                  description: |-
                                    A label query over a set of resources, in this case pods.
                                    If it's null, this PodAffinityTerm matches with no Pods.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                matchLabelKeys:
                                  description: |-
                                    MatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                    Also, matchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                mismatchLabelKeys:
                                  description: |-
                                    MismatchLabelKeys is a set of pod label keys to select which pods will
                                    be taken into consideration. The keys are used to lookup values from the
                                    incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                    to select the group of existing pods which pods will be taken into consideration
                                    for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                    pod labels will be ignored. The default value is empty.
                                    The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                    Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                namespaceSelector:
                                  description: |-
                                    A label query over the set of namespaces that the term applies to.
                                    The term is applied to the union of the namespaces selected by this field
                                    and the ones listed in the namespaces field.
                                    null selector and null or empty namespaces list means "this pod's namespace".
                                    An empty selector ({}) matches all namespaces.
                                  properties:
                                    matchExpressions:
                                      description: matchExpressions is a list of label
                                        selector requirements. The requirements are
                                        ANDed.
                                      items:
                                        description: |-
                                          A label selector requirement is a selector that contains values, a key, and an operator that
                                          relates the key and values.
                                        properties:
                                          key:
                                            description: key is the label key that
                                              the selector applies to.
                                            type: string
                                          operator:
                                            description: |-
                                              operator represents a key's relationship to a set of values.
                                              Valid operators are In, NotIn, Exists and DoesNotExist.
                                            type: string
                                          values:
                                            description: |-
                                              values is an array of string values. If the operator is In or NotIn,
                                              the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                              the values array must be empty. This array is replaced during a strategic
                                              merge patch.
                                            items:
                                              type: string
                                            type: array
                                            x-kubernetes-list-type: atomic
                                        required:
                                        - key
                                        - operator
                                        type: object
                                      type: array
                                      x-kubernetes-list-type: atomic
                                    matchLabels:
                                      additionalProperties:
                                        type: string
                                      description: |-
                                        matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                        map is equivalent to an element of matchExpressions, whose key field is "key", the
                                        operator is "In", and the values array contains only "value". The requirements are ANDed.
                                      type: object
                                  type: object
                                  x-kubernetes-map-type: atomic
                                namespaces:
                                  description: |-
                                    namespaces specifies a static list of namespace names that the term applies to.
                                    The term is applied to the union of the namespaces listed in this field
                                    and the ones selected by namespaceSelector.
                                    null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                                  items:
                                    type: string
                                  type: array
                                  x-kubernetes-list-type: atomic
                                topologyKey:
                                  description: |-
                                    This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                    the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                    whose value of the label with key topologyKey matches that of any node on which any of the
                                    selected pods is running.
                                    Empty topologyKey is not allowed.
                                  type: string
                              required:
                              - topologyKey
                              type: object
                            weight:
                              description: |-
                                weight associated with matching the corresponding podAffinityTerm,
                                in the range 1-100.
                              format: int32
                              type: integer
                          required:
                          - podAffinityTerm
                          - weight
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                      requiredDuringSchedulingIgnoredDuringExecution:
                        description: |-
                          If the anti-affinity requirements specified by this field are not met at
                          scheduling time, the pod will not be scheduled onto the node.
                          If the anti-affinity requirements specified by this field cease to be met
                          at some point during pod execution (e.g. due to a pod label update), the
                          system may or may not try to eventually evict the pod from its node.
                          When there are multiple elements, the lists of nodes corresponding to each
                          podAffinityTerm are intersected, i.e. all terms must be satisfied.
                        items:
                          description: |-
                            Defines a set of pods (namely those matching the labelSelector
                            relative to the given namespace(s)) that this pod should be
                            co-located (affinity) or not co-located (anti-affinity) with,
                            where co-located is defined as running on a node whose value of
                            the label with key <topologyKey> matches that of any node on which
                            a pod of the set of pods is running
                          properties:
                            labelSelector:
                              description: |-
                                A label query over a set of resources, in this case pods.
                                If it's null, this PodAffinityTerm matches with no Pods.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. This array is replaced during a strategic
                                          merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                    map is equivalent to an element of matchExpressions, whose key field is "key", the
                                    operator is "In", and the values array contains only "value". The requirements are ANDed.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            matchLabelKeys:
                              description: |-
                                MatchLabelKeys is a set of pod label keys to select which pods will
                                be taken into consideration. The keys are used to lookup values from the
                                incoming pod labels, those key-value labels are merged with `labelSelector` as `key in (value)`
                                to select the group of existing pods which pods will be taken into consideration
                                for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                pod labels will be ignored. The default value is empty.
                                The same key is forbidden to exist in both matchLabelKeys and labelSelector.
                                Also, matchLabelKeys cannot be set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            mismatchLabelKeys:
                              description: |-
                                MismatchLabelKeys is a set of pod label keys to select which pods will
                                be taken into consideration. The keys are used to lookup values from the
                                incoming pod labels, those key-value labels are merged with `labelSelector` as `key notin (value)`
                                to select the group of existing pods which pods will be taken into consideration
                                for the incoming pod's pod (anti) affinity. Keys that don't exist in the incoming
                                pod labels will be ignored. The default value is empty.
                                The same key is forbidden to exist in both mismatchLabelKeys and labelSelector.
                                Also, mismatchLabelKeys cannot be set when labelSelector isn't set.
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            namespaceSelector:
                              description: |-
                                A label query over the set of namespaces that the term applies to.
                                The term is applied to the union of the namespaces selected by this field
                                and the ones listed in the namespaces field.
                                null selector and null or empty namespaces list means "this pod's namespace".
                                An empty selector ({}) matches all namespaces.
                              properties:
                                matchExpressions:
                                  description: matchExpressions is a list of label
                                    selector requirements. The requirements are ANDed.
                                  items:
                                    description: |-
                                      A label selector requirement is a selector that contains values, a key, and an operator that
                                      relates the key and values.
                                    properties:
                                      key:
                                        description: key is the label key that the
                                          selector applies to.
                                        type: string
                                      operator:
                                        description: |-
                                          operator represents a key's relationship to a set of values.
                                          Valid operators are In, NotIn, Exists and DoesNotExist.
                                        type: string
                                      values:
                                        description: |-
                                          values is an array of string values. If the operator is In or NotIn,
                                          the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                          the values array must be empty. This array is replaced during a strategic
                                          merge patch.
                                        items:
                                          type: string
                                        type: array
                                        x-kubernetes-list-type: atomic
                                    required:
                                    - key
                                    - operator
                                    type: object
                                  type: array
                                  x-kubernetes-list-type: atomic
                                matchLabels:
                                  additionalProperties:
                                    type: string
                                  description: |-
                                    matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                    map is equivalent to an element of matchExpressions, whose key field is "key", the
                                    operator is "In", and the values array contains only "value". The requirements are ANDed.
                                  type: object
                              type: object
                              x-kubernetes-map-type: atomic
                            namespaces:
                              description: |-
                                namespaces specifies a static list of namespace names that the term applies to.
                                The term is applied to the union of the namespaces listed in this field
                                and the ones selected by namespaceSelector.
                                null or empty namespaces list and null namespaceSelector means "this pod's namespace".
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                            topologyKey:
                              description: |-
                                This pod should be co-located (affinity) or not co-located (anti-affinity) with the pods matching
                                the labelSelector in the specified namespaces, where co-located is defined as running on a node
                                whose value of the label with key topologyKey matches that of any node on which any of the
                                selected pods is running.
                                Empty topologyKey is not allowed.
                              type: string
                          required:
                          - topologyKey
                          type: object
                        type: array
                        x-kubernetes-list-type: atomic
                    type: object
                type: object
                x-kubernetes-validations:
                - fieldPath: .nodeAffinity
                  message: give each preference a weight from 1 to 100
                  rule: '!has(self.nodeAffinity) || !has(self.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution)
                    || self.nodeAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t,
                    t.weight >= 1 && t.weight <= 100)'
                - fieldPath: .podAffinity
                  message: give each preference a weight from 1 to 100
                  rule: '!has(self.podAffinity) || !has(self.podAffinity.preferredDuringSchedulingIgnoredDuringExecution)
                    || self.podAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t,
                    t.weight >= 1 && t.weight <= 100)'
                - fieldPath: .podAntiAffinity
                  message: give each preference a weight from 1 to 100
                  rule: '!has(self.podAntiAffinity) || !has(self.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution)
                    || self.podAntiAffinity.preferredDuringSchedulingIgnoredDuringExecution.all(t,
                    t.weight >= 1 && t.weight <= 100)'
              annotationsPrefix:
                description: The prefix, before the slash, of the annotations that
                  the fleet reads. Defaults to nginx.ingress.kubernetes.io.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: write a DNS name with no slash, such as ingress.kubernetes.io
                  rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')
              cloud:
                description: The cloud whose load balancer determines the defaults
                  of drain. By default it is detected from the nodes' provider IDs.
                enum:
                - Azure
                - AWS
                - GCP
                - Other
                type: string
              config:
                additionalProperties:
                  type: string
                description: 'ingress-nginx''s ConfigMap keys, with the same names
                  and with string values, such as use-gzip: "true". A change restarts
                  no pod.'
                type: object
              controllerNamePrefix:
                default: nginx
                description: The prefix of the names of the fleet's objects, which
                  are PREFIX-NAME with the resource's name. Defaults to nginx. Immutable.
                maxLength: 60
                type: string
                x-kubernetes-validations:
                - message: write lower-case letters, digits and '-', such as nginx
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                - message: controllerNamePrefix is immutable; create a second fleet
                    with the other prefix
                  rule: self == oldSelf
              customHTTPErrors:
                description: Responses with these status codes are replaced by a page
                  from the default backend.
                items:
                  format: int32
                  maximum: 599
                  minimum: 300
                  type: integer
                maxItems: 300
                type: array
                x-kubernetes-list-type: atomic
              defaultBackendService:
                description: The Service that gets the requests that match no Ingress,
                  on its first port. Without it they get 404.
                properties:
                  name:
                    description: The object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: The object's namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
              defaultIngressClass:
                description: Marks the IngressClass as the cluster's default, so that
                  the fleet also serves Ingresses that name no class.
                type: boolean
              defaultSSLCertificate:
                description: The default certificate, for hosts that have none of
                  their own. Without it, each pod generates a self-signed one.
                properties:
                  forceSSLRedirect:
                    description: Redirects HTTP to HTTPS on every host, also those
                      without TLS of their own.
                    type: boolean
                  keyVaultURI:
                    description: |-
                      A certificate in Azure Key Vault: https://VAULT.vault.azure.net/certificates/NAME, with /VERSION to pin one.
                      Needs the Secrets Store CSI driver and the chart's keyVault.enabled.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: write https://VAULT.vault.azure.net/certificates/NAME,
                        with /VERSION to pin one
                      rule: self.matches('^https://[-a-zA-Z0-9]+([.][-a-zA-Z0-9]+)+(:443)?/(certificates|secrets)/[-a-zA-Z0-9]+(/[a-zA-Z0-9]+)?/?$')
                  secret:
                    description: A Secret of type kubernetes.io/tls.
                    properties:
                      name:
                        description: The object's name.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                        type: string
                      namespace:
                        description: The object's namespace.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - name
                    - namespace
                    type: object
                type: object
                x-kubernetes-validations:
                - message: secret and keyVaultURI are both set; remove one
                  rule: '!(has(self.secret) && has(self.keyVaultURI))'
                - message: forceSSLRedirect needs a certificate; set secret or keyVaultURI
                  rule: '!(has(self.forceSSLRedirect) && self.forceSSLRedirect) ||
                    has(self.secret) || has(self.keyVaultURI)'
              disableCatchAll:
                description: Stops the fleet from serving any Ingress that has a spec.defaultBackend.
                type: boolean
              disableExternalName:
                description: Disables ExternalName Services as backends.
                type: boolean
              drain:
                description: How a stopping pod drains its connections, so that no
                  request is lost. A change restarts the pods.
                properties:
                  balancerWaitSeconds:
                    description: |-
                      The seconds for which a stopping pod still accepts new connections, so that the load balancer has time to remove it.
                      The default depends on the cloud: 15 on Azure, 70 on AWS, 190 on AWS with IP targets, and 30 elsewhere.
                    format: int32
                    maximum: 3600
                    minimum: 0
                    type: integer
                  minReadySeconds:
                    description: |-
                      The seconds for which a new pod must be ready before a rollout stops an old one, so that the load balancer has time to add it.
                      The default depends on the cloud: 7 on Azure, 25 on AWS, 190 on AWS with IP targets, and 12 elsewhere. It is 0 if balancerWaitSeconds is 0.
                    format: int32
                    maximum: 3600
                    minimum: 0
                    type: integer
                  timeoutSeconds:
                    description: The seconds after balancerWaitSeconds for which open
                      requests and WebSockets may continue. Defaults to 240.
                    format: int32
                    maximum: 86400
                    minimum: 0
                    type: integer
                type: object
              enableSSLPassthrough:
                description: Lets an Ingress with the ssl-passthrough annotation pass
                  TLS connections to its backend without terminating them.
                type: boolean
              gateway:
                description: The Gateways that the fleet serves.
                properties:
                  annotations:
                    additionalProperties:
                      type: string
                    description: Annotations of the fleet's pods, Services and ServiceAccount.
                      The operator copies them from the Gateway's infrastructure.
                    type: object
                  className:
                    description: The name of a GatewayClass, which the operator creates.
                      Its Gateways share the fleet's pods and address with each other
                      and with its Ingresses.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Labels of the fleet's pods, Services and other objects.
                      The operator copies them from the Gateway's infrastructure.
                    type: object
                  name:
                    description: The name of the one Gateway, in the fleet's namespace,
                      for which the operator created the fleet. Such a fleet serves
                      no Ingress.
                    maxLength: 253
                    type: string
                  ports:
                    description: The ports that listeners may use. With className,
                      TCP ports 80 and 443 need no entry.
                    items:
                      description: GatewayPort is a port of the fleet's Service.
                      properties:
                        port:
                          description: The port that clients connect to.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        protocol:
                          default: TCP
                          description: 'The protocol: TCP (the default), which also
                            carries HTTP, HTTPS and TLS, or UDP.'
                          enum:
                          - TCP
                          - UDP
                          type: string
                      required:
                      - port
                      type: object
                    maxItems: 200
                    type: array
                    x-kubernetes-list-map-keys:
                    - port
                    - protocol
                    x-kubernetes-list-type: map
                type: object
                x-kubernetes-validations:
                - message: set className, or name if the fleet is one Gateway's own
                  rule: has(self.className) != has(self.name)
              geoIP:
                description: Where the databases for the config key use-geoip2 come
                  from. A change restarts the pods; a new database does not.
                properties:
                  configMap:
                    description: A ConfigMap with keys named EDITION.mmdb, for databases
                      of up to 1 MiB.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  editions:
                    description: The databases to download. Defaults to GeoLite2-City
                      and GeoLite2-ASN.
                    items:
                      maxLength: 63
                      pattern: ^[-A-Za-z0-9_]+$
                      type: string
                    maxItems: 16
                    type: array
                    x-kubernetes-list-type: set
                  licenseKeySecret:
                    description: A Secret whose key licenseKey holds a MaxMind licence
                      key, with which each pod downloads the editions.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  mirror:
                    description: The base URL of a mirror, from which each pod downloads
                      EDITION.tar.gz instead of from MaxMind.
                    maxLength: 1024
                    type: string
                    x-kubernetes-validations:
                    - message: write an http or https URL, with no user or password
                      rule: self.matches('^https?://[-A-Za-z0-9.:]+(/[-A-Za-z0-9/._~%]*)?$')
                  persistentVolumeClaim:
                    description: A PersistentVolumeClaim that all pods can mount,
                      with files named EDITION.mmdb.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: set one of licenseKeySecret, mirror, persistentVolumeClaim
                    and configMap
                  rule: '[has(self.licenseKeySecret), has(self.mirror), has(self.persistentVolumeClaim),
                    has(self.configMap)].filter(x, x).size() == 1'
                - message: editions applies only to downloads, and every database
                    on a volume is used; remove it
                  rule: '!has(self.editions) || has(self.licenseKeySecret) || has(self.mirror)'
              healthCheckPath:
                description: The path that responds with 200 on unknown hosts, for
                  a load balancer's health checks. Defaults to /healthz.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: write a path with no query, such as /healthz
                  rule: self.matches('^/[-A-Za-z0-9/._~]*$')
              hostBindings:
                description: Reserves hosts for namespaces. Namespaces that share
                  a host must trust each other.
                items:
                  description: HostBinding reserves hosts for the Ingresses of some
                    namespaces.
                  properties:
                    host:
                      description: A host, or *.example.com for every name under a
                        domain. Where several bindings match, the most specific decides.
                      maxLength: 253
                      pattern: ^(\*\.)?[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$
                      type: string
                    namespaces:
                      description: The namespaces whose Ingresses may use the host.
                      items:
                        description: NamespaceName is the name of a namespace.
                        maxLength: 63
                        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                        type: string
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                  required:
                  - host
                  - namespaces
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-type: atomic
              hostNetwork:
                description: Runs the pods in their nodes' network, where they listen
                  on hostPorts and on the ports of tcpServices and udpServices.
                type: boolean
              hostPorts:
                description: 'Opens host ports on each node that has a pod: http,
                  https, and the ports of tcpServices and udpServices. Write {} for
                  80 and 443.'
                properties:
                  http:
                    description: The port for HTTP. Defaults to 80.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                  https:
                    description: The port for HTTPS. Defaults to 443.
                    format: int32
                    maximum: 65535
                    minimum: 1
                    type: integer
                type: object
                x-kubernetes-validations:
                - message: http and https are the same port; change one
                  rule: '(has(self.http) ? self.http : 80) != (has(self.https) ? self.https
                    : 443)'
              hostSharing:
                description: |-
                  Which namespaces may use a host that is not in hostBindings. With Bound, the default, only the namespace of the host's oldest Ingress may.
                  With Open, all namespaces share it, as on ingress-nginx.
                enum:
                - Bound
                - Open
                type: string
              httpDisabled:
                description: Removes port 80 from the fleet's Services and host ports,
                  which leaves only HTTPS.
                type: boolean
              image:
                description: The proxy's image. Defaults to the operator's own, and
                  then follows its upgrades.
                maxLength: 512
                type: string
                x-kubernetes-validations:
                - message: write an image without spaces, such as registry.example.com/tidegate:v1
                  rule: self.matches('^[!-~]+$')
              imagePullSecrets:
                description: Secrets in the fleet's namespace to pull the image with.
                  Defaults to the operator's.
                items:
                  description: |-
                    LocalObjectReference contains enough information to let you locate the
                    referenced object inside the same namespace.
                  properties:
                    name:
                      default: ""
                      description: |-
                        Name of the referent.
                        This field is effectively required, but due to backwards compatibility is
                        allowed to be empty. Instances of this type with an empty value here are
                        almost certainly wrong.
                        More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                      type: string
                  type: object
                  x-kubernetes-map-type: atomic
                type: array
                x-kubernetes-list-type: atomic
              ingressClassAnnotation:
                description: |-
                  An additional value of the annotation kubernetes.io/ingress.class that the fleet serves, like ingress-nginx's --ingress-class.
                  It does not select an Ingress that has this name in spec.ingressClassName.
                maxLength: 253
                type: string
              ingressClassName:
                description: The class of the Ingresses that the fleet serves. Defaults
                  to the resource's name. Immutable.
                maxLength: 253
                type: string
                x-kubernetes-validations:
                - message: write lower-case letters, digits, '-' and '.', such as
                    nginx
                  rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?([.][a-z0-9]([-a-z0-9]*[a-z0-9])?)*$')
              loadBalancerAnnotations:
                additionalProperties:
                  type: string
                description: Annotations of the fleet's Service, which configure the
                  cloud's load balancer.
                type: object
              loadBalancerSourceRanges:
                description: The client addresses that the load balancer allows, as
                  CIDRs. Defaults to all.
                items:
                  maxLength: 64
                  type: string
                  x-kubernetes-validations:
                  - message: write a CIDR, such as 203.0.113.0/24, or 203.0.113.7/32
                      for one address
                    rule: isCIDR(self.trim())
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              logFormat:
                description: The format of the access log, with ingress-nginx's variables.
                type: string
              managedBy:
                description: |-
                  The controller that acts on this resource.
                  With any value but tidegate.dev/operator, Tidegate ignores the resource and does not write its status.
                  Immutable.
                maxLength: 63
                type: string
                x-kubernetes-validations:
                - message: write a domain and a path, such as example.com/controller
                  rule: self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?/[-A-Za-z0-9/._~%]+$')
              namespace:
                description: 'The namespace of the fleet''s objects: the operator''s
                  by default, or one of the chart''s fleetNamespaces. Immutable.'
                maxLength: 63
                pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                type: string
              namespaceSelector:
                description: Limits the fleet to the Ingresses of namespaces with
                  these labels. Defaults to all namespaces.
                properties:
                  matchExpressions:
                    description: matchExpressions is a list of label selector requirements.
                      The requirements are ANDed.
                    items:
                      description: |-
                        A label selector requirement is a selector that contains values, a key, and an operator that
                        relates the key and values.
                      properties:
                        key:
                          description: key is the label key that the selector applies
                            to.
                          type: string
                        operator:
                          description: |-
                            operator represents a key's relationship to a set of values.
                            Valid operators are In, NotIn, Exists and DoesNotExist.
                          type: string
                        values:
                          description: |-
                            values is an array of string values. If the operator is In or NotIn,
                            the values array must be non-empty. If the operator is Exists or DoesNotExist,
                            the values array must be empty. This array is replaced during a strategic
                            merge patch.
                          items:
                            type: string
                          type: array
                          x-kubernetes-list-type: atomic
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: |-
                      matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                      map is equivalent to an element of matchExpressions, whose key field is "key", the
                      operator is "In", and the values array contains only "value". The requirements are ANDed.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              networkPolicy:
                description: A NetworkPolicy for the fleet's pods.
                properties:
                  enabled:
                    description: |-
                      Creates a NetworkPolicy. It opens the traffic ports to everyone, the route feed port to the fleet's own pods, the load report port to the operator,
                      and the metrics port to the operator and metricsFrom.
                      It does not limit egress.
                    type: boolean
                  metricsFrom:
                    description: Who may scrape the pods' metrics, such as Prometheus's
                      namespace.
                    items:
                      description: |-
                        NetworkPolicyPeer describes a peer to allow traffic to/from. Only certain combinations of
                        fields are allowed
                      properties:
                        ipBlock:
                          description: |-
                            ipBlock defines policy on a particular IPBlock. If this field is set then
                            neither of the other fields can be.
                          properties:
                            cidr:
                              description: |-
                                cidr is a string representing the IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                              type: string
                            except:
                              description: |-
                                except is a slice of CIDRs that should not be included within an IPBlock
                                Valid examples are "192.168.1.0/24" or "2001:db8::/64"
                                Except values will be rejected if they are outside the cidr range
                              items:
                                type: string
                              type: array
                              x-kubernetes-list-type: atomic
                          required:
                          - cidr
                          type: object
                        namespaceSelector:
                          description: |-
                            namespaceSelector selects namespaces using cluster-scoped labels. This field follows
                            standard label selector semantics; if present but empty, it selects all namespaces.

                            If podSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the namespaces selected by namespaceSelector.
                            Otherwise it selects all pods in the namespaces selected by namespaceSelector.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        podSelector:
                          description: |-
                            podSelector is a label selector which selects pods. This field follows standard label
                            selector semantics; if present but empty, it selects all pods.

                            If namespaceSelector is also set, then the NetworkPolicyPeer as a whole selects
                            the pods matching podSelector in the Namespaces selected by NamespaceSelector.
                            Otherwise it selects the pods matching podSelector in the policy's own namespace.
                          properties:
                            matchExpressions:
                              description: matchExpressions is a list of label selector
                                requirements. The requirements are ANDed.
                              items:
                                description: |-
                                  A label selector requirement is a selector that contains values, a key, and an operator that
                                  relates the key and values.
                                properties:
                                  key:
                                    description: key is the label key that the selector
                                      applies to.
                                    type: string
                                  operator:
                                    description: |-
                                      operator represents a key's relationship to a set of values.
                                      Valid operators are In, NotIn, Exists and DoesNotExist.
                                    type: string
                                  values:
                                    description: |-
                                      values is an array of string values. If the operator is In or NotIn,
                                      the values array must be non-empty. If the operator is Exists or DoesNotExist,
                                      the values array must be empty. This array is replaced during a strategic
                                      merge patch.
                                    items:
                                      type: string
                                    type: array
                                    x-kubernetes-list-type: atomic
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                              x-kubernetes-list-type: atomic
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: |-
                                matchLabels is a map of {key,value} pairs. A single {key,value} in the matchLabels
                                map is equivalent to an element of matchExpressions, whose key field is "key", the
                                operator is "In", and the values array contains only "value". The requirements are ANDed.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              nodeSelector:
                additionalProperties:
                  type: string
                description: Labels that a node must have to run the pods.
                type: object
              podAnnotations:
                additionalProperties:
                  type: string
                description: Additional annotations for the pods.
                type: object
              podDisruptionBudget:
                description: How many pods a node drain may evict at once. Defaults
                  to one.
                properties:
                  enabled:
                    description: Set to false to create no PodDisruptionBudget.
                    type: boolean
                  maxUnavailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The number or percentage of pods that may be unavailable.
                      Defaults to 1.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a number of pods, or a percentage such as 50%
                      rule: 'type(self) in [string] ? self.matches(''^(100|[1-9]?[0-9])%$'')
                        : self >= 0'
                  minAvailable:
                    anyOf:
                    - type: integer
                    - type: string
                    description: The number or percentage of pods that must stay available.
                    x-kubernetes-int-or-string: true
                    x-kubernetes-validations:
                    - message: write a number of pods, or a percentage such as 50%
                      rule: 'type(self) in [string] ? self.matches(''^(100|[1-9]?[0-9])%$'')
                        : self >= 0'
                type: object
                x-kubernetes-validations:
                - message: minAvailable and maxUnavailable are both set; remove one
                  rule: '!has(self.minAvailable) || !has(self.maxUnavailable)'
              podLabels:
                additionalProperties:
                  type: string
                description: Additional labels for the pods.
                maxProperties: 64
                type: object
                x-kubernetes-validations:
                - message: Tidegate finds its pods by tidegate.dev/fleet and app.kubernetes.io/managed-by;
                    choose another key
                  rule: '!(''tidegate.dev/fleet'' in self) && !(''app.kubernetes.io/managed-by''
                    in self)'
              podTemplate:
                description: |-
                  A strategic merge patch of the pod template, for volumes, sidecars, environment variables, sysctls, DNS and topology spread.
                  The proxy's container is named proxy.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              priorityClassName:
                description: The pods' PriorityClass.
                maxLength: 253
                type: string
              publishNodeAddresses:
                description: |-
                  Writes the External or Internal addresses of the nodes that have a ready pod into the status of Ingresses, in place of the Service's address.
                  With External, a node that has no external address contributes its internal one.
                  Defaults to External for a fleet that has host ports, while its Service has no external address.
                enum:
                - External
                - Internal
                type: string
              publishService:
                description: |-
                  The Service whose address is written into the status of Ingresses.
                  Defaults to the fleet's own.
                  A cut-over sets it to the old controller's Service, which then selects the fleet's pods.
                properties:
                  name:
                    description: The object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: The object's namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
              rateLimitScope:
                description: |-
                  With Pod, the default, each pod applies a rate limit in full, so the total grows with the fleet. With Fleet, the limit is divided among the ready
                  pods.
                enum:
                - Pod
                - Fleet
                type: string
              resources:
                description: |-
                  The proxy container's resources, merged over the default requests.
                  A CPU request is always set, 500m by default, since scaling thresholds are percentages of it.
                  A default request is lowered to the limit if the limit is lower.
                properties:
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: The most that each pod may use. There is no limit
                      by default.
                    maxProperties: 8
                    type: object
                    x-kubernetes-validations:
                    - message: set cpu above zero, or leave it out for no limit
                      rule: '!(''cpu'' in self) || quantity(string(self[''cpu''])).isGreaterThan(quantity(''0''))'
                    - message: write amounts such as 500m or 128Mi
                      rule: self.all(name, isQuantity(string(self[name])) && !string(self[name]).startsWith('-'))
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: What the scheduler reserves for each pod.
                    maxProperties: 8
                    type: object
                    x-kubernetes-validations:
                    - message: thresholds are percentages of the CPU request; set
                        cpu above zero, such as 500m
                      rule: '!(''cpu'' in self) || quantity(string(self[''cpu''])).isGreaterThan(quantity(''0''))'
                    - message: write amounts such as 500m or 128Mi
                      rule: self.all(name, isQuantity(string(self[name])) && !string(self[name]).startsWith('-'))
                type: object
                x-kubernetes-validations:
                - message: requests.cpu is above limits.cpu; lower the request or
                    raise the limit
                  rule: '!has(self.requests) || !has(self.limits) || !(''cpu'' in
                    self.requests) || !(''cpu'' in self.limits) || quantity(string(self.requests[''cpu''])).compareTo(quantity(string(self.limits[''cpu''])))
                    <= 0'
                - message: requests.memory is above limits.memory; lower the request
                    or raise the limit
                  rule: '!has(self.requests) || !has(self.limits) || !(''memory''
                    in self.requests) || !(''memory'' in self.limits) || quantity(string(self.requests[''memory''])).compareTo(quantity(string(self.limits[''memory''])))
                    <= 0'
              scaling:
                default: {}
                description: How the number of pods follows the load.
                properties:
                  burst:
                    description: Resizes overloaded pods in place to give them more
                      CPU, until new pods have taken over the load. Defaults to true.
                    type: boolean
                  forecast:
                    description: Learns the daily and weekly pattern of the load,
                      and raises the minimum number of pods ahead of it. It never
                      lowers the number of pods.
                    type: boolean
                  maxReplicas:
                    description: The maximum number of pods. Defaults to 100, or to
                      minReplicas if that is higher.
                    format: int32
                    maximum: 100000
                    minimum: 1
                    type: integer
                  minReplicas:
                    description: The minimum number of pods. Defaults to 2, or to
                      maxReplicas if that is lower.
                    format: int32
                    maximum: 100000
                    minimum: 1
                    type: integer
                  mode:
                    default: Managed
                    description: |-
                      Managed, the default, scales by the threshold.
                      With External, Tidegate creates no HorizontalPodAutoscaler and ignores minReplicas, maxReplicas and threshold. You scale the Deployment that
                      status.deployment names.
                    enum:
                    - Managed
                    - External
                    type: string
                  schedules:
                    description: Periods with a higher minimum number of pods, whatever
                      the load. Where they overlap, the highest minimum applies.
                    items:
                      description: |-
                        Schedule raises the minimum number of pods for a period, either repeatedly or once. The minimum rises five minutes early, so that the pods are ready
                        when the period begins.
                      properties:
                        at:
                          description: When a single period begins, such as 2027-11-26T09:00.
                            An RFC 3339 time with an offset is accepted too.
                          maxLength: 25
                          type: string
                          x-kubernetes-validations:
                          - message: write a date and a time, such as 2027-11-26T09:00
                              or 2027-11-26T09:00:00+01:00
                            rule: self.matches('^2[0-9]{3}-[0-9]{2}-[0-9]{2}T([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9](Z|[-+](0[0-9]|1[0-4]):[0-5][0-9])?)?$')
                          - message: there is no such date; write the year, the month
                              and then the day, such as 2027-11-26T09:00
                            rule: '!self.matches(''^2[0-9]{3}-[0-9]{2}-[0-9]{2}'')
                              || timestamp(self.substring(0, 10) + ''T00:00:00Z'')
                              > timestamp(0)'
                        cron:
                          description: When each period begins, in a CronJob's five
                            fields, such as "0 8 * * mon-fri".
                          maxLength: 100
                          type: string
                          x-kubernetes-validations:
                          - message: 'write five fields with one space between them:
                              minute, hour, day of the month, month and day of the
                              week, such as ''0 8 * * mon-fri'''
                            rule: self.matches('^[^ ]+( [^ ]+){4}$')
                          - message: the first field is the minute; write 0 to 59,
                              as in 30, 0,30, 10-20, */15 or *
                            rule: '!self.matches(''^[^ ]+( [^ ]+){4}$'') || (self
                              + '' '').replace('' '', '', '').matches(''^([^ ]+ ){0}(([*]|[0-5]?[0-9](-[0-5]?[0-9])?)(/([1-9]|[1-5][0-9]))?,)+
                              '')'
                          - message: the second field is the hour; write 0 to 23,
                              as in 8, 8,20, 9-17, */6 or *
                            rule: '!self.matches(''^[^ ]+( [^ ]+){4}$'') || (self
                              + '' '').replace('' '', '', '').matches(''^([^ ]+ ){1}(([*]|([01]?[0-9]|2[0-3])(-([01]?[0-9]|2[0-3]))?)(/([1-9]|1[0-9]|2[0-3]))?,)+
                              '')'
                          - message: the third field is the day of the month; write
                              1 to 31, as in 1, 1,15, 25-31 or *
                            rule: '!self.matches(''^[^ ]+( [^ ]+){4}$'') || (self
                              + '' '').replace('' '', '', '').matches(''^([^ ]+ ){2}(([*]|(0?[1-9]|[12][0-9]|3[01])(-(0?[1-9]|[12][0-9]|3[01]))?)(/([1-9]|[12][0-9]|3[01]))?,)+
                              '')'
                          - message: the fourth field is the month; write 1 to 12
                              or jan to dec, as in 11, nov-dec or *
                            rule: '!self.matches(''^[^ ]+( [^ ]+){4}$'') || (self
                              + '' '').lowerAscii().replace('' '', '', '').matches(''^([^
                              ]+ ){3}(([*]|(0?[1-9]|1[0-2])(-(0?[1-9]|1[0-2]))?|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(-(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec))?)(/([1-9]|1[0-2]))?,)+
                              '')'
                          - message: the fifth field is the day of the week; write
                              0 (Sunday) to 6 or sun to sat, as in 1-5, sat,sun or
                              *
                            rule: '!self.matches(''^[^ ]+( [^ ]+){4}$'') || (self
                              + '' '').lowerAscii().replace('' '', '', '').matches(''^([^
                              ]+ ){4}(([*]|[0-6](-[0-6])?|(sun|mon|tue|wed|thu|fri|sat)(-(sun|mon|tue|wed|thu|fri|sat))?)(/[1-6])?,)+
                              '')'
                          - message: a range runs backwards; split it in two, such
                              as 22-23,0-2 for 22-2
                            rule: self.findAll('[0-9]{1,2}-[0-9]{1,2}').all(r, int(r.split('-')[0])
                              <= int(r.split('-')[1]))
                          - message: a range runs backwards, and a week begins on
                              sun; split it in two, such as fri-sat,sun for fri-sun
                            rule: self.lowerAscii().findAll('[a-z]{3}-[a-z]{3}').all(r,
                              'jan feb mar apr may jun jul aug sep oct nov dec sun
                              mon tue wed thu fri sat'.indexOf(r.substring(0, 3))
                              <= 'jan feb mar apr may jun jul aug sep oct nov dec
                              sun mon tue wed thu fri sat'.indexOf(r.substring(4)))
                        duration:
                          description: How long the period lasts, such as 45m, 10h
                            or 1h30m. The maximum is 744h, which is 31 days.
                          maxLength: 20
                          type: string
                          x-kubernetes-validations:
                          - message: write hours, minutes or seconds from 1s to 744h,
                              such as 45m, 1h30m, or 48h for two days
                            rule: self.matches('^([0-9]{1,6}([.][0-9]{1,3})?[hms]){1,3}$')
                              && duration(self) >= duration('1s') && duration(self)
                              <= duration('744h')
                        minReplicas:
                          description: The minimum number of pods during the period.
                          format: int32
                          maximum: 100000
                          minimum: 1
                          type: integer
                        name:
                          description: Names the schedule in events and in the status.
                          maxLength: 63
                          type: string
                          x-kubernetes-validations:
                          - message: write lower-case letters, digits and '-', such
                              as black-friday
                            rule: self.matches('^[a-z0-9]([-a-z0-9]*[a-z0-9])?$')
                        timeZone:
                          description: |-
                            The time zone of cron or at, such as Europe/Berlin. Defaults to UTC.
                            If daylight saving time skips the start time, the period begins when the clocks change. If the start time occurs twice, it begins at the first.
                          maxLength: 64
                          type: string
                          x-kubernetes-validations:
                          - message: write a name from the IANA time zone database,
                              such as Europe/Berlin, America/New_York or UTC
                            rule: self.matches('^[A-Z][-+_A-Za-z0-9]*(/[A-Z][-+_A-Za-z0-9]*)*$')
                              && self != 'Local' && timestamp(0).getHours(self) >=
                              0
                      required:
                      - duration
                      - minReplicas
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: set either cron, for a time that recurs, or at, for
                          one date
                        rule: has(self.cron) != has(self.at)
                      - fieldPath: .at
                        message: at ends in an offset that timeZone does not have
                          on that date; remove the offset, or timeZone
                        rule: '!has(self.at) || !has(self.timeZone) || size(self.at)
                          <= 19 || timestamp(self.at).getHours(self.timeZone) * 60
                          + timestamp(self.at).getMinutes(self.timeZone) == int(self.at.substring(11,
                          13)) * 60 + int(self.at.substring(14, 16))'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  sparePods:
                    description: Reserves node capacity for this many additional pods,
                      with placeholder pods that a proxy pod preempts.
                    format: int32
                    maximum: 1000
                    minimum: 0
                    type: integer
                  threshold:
                    default: balanced
                    description: |-
                      How early the fleet scales out. rapid keeps pods at 55% of their CPU request, which suits sudden surges. balanced, the default, keeps them at 70%, and
                      steady at 80%, which costs the least.
                      A change restarts no pod.
                    enum:
                    - rapid
                    - balanced
                    - steady
                    type: string
                type: object
                x-kubernetes-validations:
                - fieldPath: .minReplicas
                  message: minReplicas is above maxReplicas; lower minReplicas or
                    raise maxReplicas
                  rule: '!has(self.minReplicas) || !has(self.maxReplicas) || self.minReplicas
                    <= self.maxReplicas'
                - fieldPath: .schedules
                  message: a schedule's minReplicas is above maxReplicas, which is
                    100 by default; lower it or raise maxReplicas
                  rule: '!has(self.schedules) || self.schedules.all(s, s.minReplicas
                    <= (has(self.maxReplicas) ? self.maxReplicas : has(self.minReplicas)
                    && self.minReplicas > 100 ? self.minReplicas : 100))'
                - fieldPath: .schedules
                  message: with mode External Tidegate does not set the number of
                    pods; remove schedules, or set mode to Managed
                  rule: '!has(self.mode) || self.mode != ''External'' || !has(self.schedules)
                    || size(self.schedules) == 0'
                - fieldPath: .forecast
                  message: with mode External Tidegate does not set the number of
                    pods; remove forecast, or set mode to Managed
                  rule: '!has(self.mode) || self.mode != ''External'' || !has(self.forecast)
                    || !self.forecast'
              service:
                description: The other settings of the fleet's main Service.
                properties:
                  allocateLoadBalancerNodePorts:
                    description: Set to false for a load balancer that needs no node
                      ports.
                    type: boolean
                  externalIPs:
                    description: IP addresses that are routed to the nodes, and on
                      which the nodes accept the Service's traffic.
                    items:
                      maxLength: 45
                      type: string
                      x-kubernetes-validations:
                      - message: write an IP address, such as 203.0.113.7
                        rule: isIP(self)
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                  externalTrafficPolicy:
                    description: Local, the default, keeps the client's address. Cluster
                      lets every node take traffic.
                    enum:
                    - Local
                    - Cluster
                    type: string
                  internalTrafficPolicy:
                    description: With Local, a client in the cluster reaches only
                      the pod on its own node. Defaults to Cluster.
                    enum:
                    - Local
                    - Cluster
                    type: string
                  ipFamilies:
                    description: IPv4, IPv6 or both, the primary one first. Defaults
                      to the cluster's primary family.
                    items:
                      description: |-
                        IPFamily represents the IP Family (IPv4 or IPv6). This type is used
                        to express the family of an IP expressed by a type (e.g. service.spec.ipFamilies).
                      enum:
                      - IPv4
                      - IPv6
                      type: string
                    maxItems: 2
                    type: array
                    x-kubernetes-list-type: set
                  ipFamilyPolicy:
                    description: 'The Service''s IP family policy: SingleStack (the
                      default), PreferDualStack or RequireDualStack.'
                    enum:
                    - SingleStack
                    - PreferDualStack
                    - RequireDualStack
                    type: string
                  labels:
                    additionalProperties:
                      type: string
                    description: Additional labels for the Service.
                    maxProperties: 64
                    type: object
                    x-kubernetes-validations:
                    - message: Tidegate finds its Services by tidegate.dev/fleet and
                        app.kubernetes.io/managed-by; choose another key
                      rule: '!(''tidegate.dev/fleet'' in self) && !(''app.kubernetes.io/managed-by''
                        in self)'
                  loadBalancerClass:
                    description: The load balancer implementation. Kubernetes does
                      not let a Service change it; delete the Service after a change.
                    maxLength: 317
                    minLength: 1
                    type: string
                  loadBalancerIP:
                    description: The IP address to request from the load balancer,
                      for providers that have no annotation for that.
                    maxLength: 45
                    type: string
                    x-kubernetes-validations:
                    - message: write an IP address, such as 203.0.113.7
                      rule: isIP(self)
                  name:
                    description: |-
                      The Service's name. For spec.service it defaults to PREFIX-NAME.
                      A Service that another controller created is not changed until spec.takeover is Adopt.
                    maxLength: 63
                    pattern: ^[a-z]([-a-z0-9]*[a-z0-9])?$
                    type: string
                  nodePorts:
                    description: Fixed node ports for 80 and 443. Kubernetes picks
                      those that are left out.
                    properties:
                      http:
                        description: The node port of HTTP.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                      https:
                        description: The node port of HTTPS.
                        format: int32
                        maximum: 65535
                        minimum: 1
                        type: integer
                    type: object
                  ports:
                    description: |-
                      The Service's ports, in addition to those of tcpServices, udpServices and gateway.ports.
                      Defaults to 80 with the targetPort http and 443 with the targetPort https. Write [] for none.
                    items:
                      description: ServicePort is a TCP port of a Service, and its
                        target in the pods.
                      properties:
                        appProtocol:
                          description: The application protocol, by which Azure's
                            load balancer chooses its probe.
                          maxLength: 317
                          type: string
                        name:
                          description: The port's name, by which a load balancer's
                            annotations may refer to it.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        nodePort:
                          description: A fixed node port.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        port:
                          description: The port that clients connect to.
                          format: int32
                          maximum: 65535
                          minimum: 1
                          type: integer
                        targetPort:
                          anyOf:
                          - type: integer
                          - type: string
                          description: |-
                            The target in the pods: http, https, or the number or name of a port on which a snippet or a sidecar listens.
                            If the load balancer terminates TLS, give port 443 the target http.
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: write a port from 1 to 65535, or its name
                            rule: type(self) in [string] || (self >= 1 && self <=
                              65535)
                      required:
                      - name
                      - port
                      - targetPort
                      type: object
                    maxItems: 16
                    type: array
                    x-kubernetes-list-map-keys:
                    - port
                    x-kubernetes-list-type: map
                  sessionAffinity:
                    description: With ClientIP, a client's connections go to one pod.
                      Defaults to None.
                    enum:
                    - None
                    - ClientIP
                    type: string
                  streamPorts:
                    description: Which ports of tcpServices, udpServices and gateway.ports
                      this Service exposes. Defaults to all. Write [] for none.
                    items:
                      description: PortNumber is a TCP or UDP port.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    maxItems: 400
                    type: array
                    x-kubernetes-list-type: set
                  trafficDistribution:
                    description: 'Keeps traffic near its client, as on a Service:
                      PreferClose, PreferSameZone or PreferSameNode.'
                    enum:
                    - PreferClose
                    - PreferSameZone
                    - PreferSameNode
                    type: string
                  type:
                    description: 'The Service''s type: LoadBalancer (the default),
                      NodePort or ClusterIP.'
                    enum:
                    - LoadBalancer
                    - NodePort
                    - ClusterIP
                    type: string
                type: object
                x-kubernetes-validations:
                - message: loadBalancerClass and loadBalancerIP need type LoadBalancer;
                    remove them or change the type
                  rule: '!has(self.type) || self.type == ''LoadBalancer'' || (!has(self.loadBalancerClass)
                    && !has(self.loadBalancerIP))'
                - message: allocateLoadBalancerNodePorts needs type LoadBalancer;
                    remove it or change the type
                  rule: '!has(self.type) || self.type == ''LoadBalancer'' || !has(self.allocateLoadBalancerNodePorts)'
                - message: a ClusterIP Service takes no traffic from outside; remove
                    nodePorts and externalTrafficPolicy or change the type
                  rule: '!has(self.type) || self.type != ''ClusterIP'' || (!has(self.nodePorts)
                    && (!has(self.externalTrafficPolicy) || has(self.externalIPs)))'
                - message: two ipFamilies need ipFamilyPolicy PreferDualStack or RequireDualStack
                  rule: '!has(self.ipFamilies) || size(self.ipFamilies) < 2 || (has(self.ipFamilyPolicy)
                    && self.ipFamilyPolicy != ''SingleStack'')'
                - message: ports and nodePorts are both set; remove nodePorts, and
                    give each of ports its nodePort
                  rule: '!has(self.ports) || !has(self.nodePorts)'
              serviceAccountAnnotations:
                additionalProperties:
                  type: string
                description: Annotations of the pods' ServiceAccount, such as a cloud
                  identity's.
                type: object
              shadow:
                description: |-
                  Serves a class that another controller owns, on the fleet's own address, without changing the IngressClass or any Ingress.
                  DNS records therefore keep pointing at the other controller. It has no effect once a Service has been cut over to the fleet.
                type: boolean
              statusAddresses:
                description: IP addresses or host names that are written into the
                  status of Ingresses, in place of any Service's.
                items:
                  maxLength: 253
                  type: string
                  x-kubernetes-validations:
                  - message: write an IP address or a host name in lower case, with
                      no port
                    rule: isIP(self) || self.matches('^([a-z0-9]([-a-z0-9]*[a-z0-9])?[.])*[a-z]([-a-z0-9]*[a-z0-9])?$')
                maxItems: 64
                type: array
                x-kubernetes-list-type: set
              takeover:
                description: |-
                  With Adopt, the fleet becomes the owner of its IngressClasses and of the Services that it names, although another controller created them, and their
                  traffic moves to its pods. Return gives them back. Removing the field undoes neither.
                enum:
                - Adopt
                - Return
                type: string
              tcpServices:
                description: TCP ports of the fleet's Service that are forwarded to
                  other Services.
                items:
                  description: StreamService forwards a port of the fleet's Service
                    to another Service.
                  properties:
                    acceptProxyProtocol:
                      description: Expects the PROXY protocol from the load balancer.
                      type: boolean
                    nodePort:
                      description: A fixed node port.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    port:
                      description: The port that clients connect to.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    sendProxyProtocol:
                      description: Sends the PROXY protocol to the Service.
                      type: boolean
                    service:
                      description: The Service and port to which connections are forwarded.
                      properties:
                        name:
                          description: The object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        namespace:
                          description: The object's namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        port:
                          anyOf:
                          - type: integer
                          - type: string
                          description: The number or name of the Service's port.
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: write a port from 1 to 65535, or its name
                            rule: type(self) in [string] || (self >= 1 && self <=
                              65535)
                      required:
                      - name
                      - namespace
                      - port
                      type: object
                  required:
                  - port
                  - service
                  type: object
                maxItems: 200
                type: array
                x-kubernetes-list-map-keys:
                - port
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: ports 80 and 443 carry HTTP and HTTPS; choose another port,
                    or use enableSSLPassthrough
                  rule: self.all(s, s.port != 80 && s.port != 443)
                - message: in the pod, ports below 1024 and Tidegate's own are moved
                    up by 21000, so that two ports of this list collide; change one
                    of the two
                  rule: self.all(a, !(a.port < 1024 || a.port in [8080, 8443, 10254,
                    10255, 10256]) || self.all(b, b.port != a.port + 21000))
              tolerations:
                description: Taints that the pods tolerate.
                items:
                  description: |-
                    The pod this Toleration is attached to tolerates any taint that matches
                    the triple <key,value,effect> using the matching operator <operator>.
                  properties:
                    effect:
                      description: |-
                        Effect indicates the taint effect to match. Empty means match all taint effects.
                        When specified, allowed values are NoSchedule, PreferNoSchedule and NoExecute.
                      type: string
                    key:
                      description: |-
                        Key is the taint key that the toleration applies to. Empty means match all taint keys.
                        If the key is empty, operator must be Exists; this combination means to match all values and all keys.
                      type: string
                    operator:
                      description: |-
                        Operator represents a key's relationship to the value.
                        Valid operators are Exists, Equal, Lt, and Gt. Defaults to Equal.
                        Exists is equivalent to wildcard for value, so that a pod can
                        tolerate all taints of a particular category.
                        Lt and Gt perform numeric comparisons (requires feature gate TaintTolerationComparisonOperators).
                      type: string
                    tolerationSeconds:
                      description: |-
                        TolerationSeconds represents the period of time the toleration (which must be
                        of effect NoExecute, otherwise this field is ignored) tolerates the taint. By default,
                        it is not set, which means tolerate the taint forever (do not evict). Zero and
                        negative values will be treated as 0 (evict immediately) by the system.
                      format: int64
                      type: integer
                    value:
                      description: |-
                        Value is the taint value the toleration matches to.
                        If the operator is Exists, the value should be empty, otherwise just a regular string.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              tracing:
                description: Traces requests with OpenTelemetry. Ingresses override
                  it with ingress-nginx's OpenTelemetry annotations.
                properties:
                  endpoint:
                    description: The host and port of an OTLP receiver over gRPC.
                    maxLength: 260
                    type: string
                    x-kubernetes-validations:
                    - message: write a host and a port with no scheme, such as collector.observability.svc:4317
                      rule: self.matches('^([-a-zA-Z0-9.]+|[[][0-9a-fA-F:.]+[]]):[0-9]{1,5}$')
                  reportSpans:
                    description: Set to false to export no spans but still propagate
                      trace context.
                    type: boolean
                  samplingPercentage:
                    description: The percentage of new traces that are sampled, from
                      0 to 100. Defaults to 100.
                    maximum: 100
                    minimum: 0
                    type: number
                  serviceName:
                    description: The spans' service.name. Defaults to nginx.
                    type: string
                  tags:
                    additionalProperties:
                      type: string
                    description: Attributes for every span. A value may hold NGINX
                      variables, such as $host or $http_x_tenant.
                    maxProperties: 64
                    type: object
                  tls:
                    description: Connects to the receiver with TLS.
                    type: boolean
                type: object
                x-kubernetes-validations:
                - message: set endpoint to an OTLP receiver, or reportSpans to false
                    to pass context only
                  rule: has(self.endpoint) || (has(self.reportSpans) && !self.reportSpans)
              udpServices:
                description: UDP ports of the fleet's Service that are forwarded to
                  other Services.
                items:
                  description: StreamService forwards a port of the fleet's Service
                    to another Service.
                  properties:
                    acceptProxyProtocol:
                      description: Expects the PROXY protocol from the load balancer.
                      type: boolean
                    nodePort:
                      description: A fixed node port.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    port:
                      description: The port that clients connect to.
                      format: int32
                      maximum: 65535
                      minimum: 1
                      type: integer
                    sendProxyProtocol:
                      description: Sends the PROXY protocol to the Service.
                      type: boolean
                    service:
                      description: The Service and port to which connections are forwarded.
                      properties:
                        name:
                          description: The object's name.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                          type: string
                        namespace:
                          description: The object's namespace.
                          maxLength: 63
                          pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                          type: string
                        port:
                          anyOf:
                          - type: integer
                          - type: string
                          description: The number or name of the Service's port.
                          x-kubernetes-int-or-string: true
                          x-kubernetes-validations:
                          - message: write a port from 1 to 65535, or its name
                            rule: type(self) in [string] || (self >= 1 && self <=
                              65535)
                      required:
                      - name
                      - namespace
                      - port
                      type: object
                  required:
                  - port
                  - service
                  type: object
                maxItems: 200
                type: array
                x-kubernetes-list-map-keys:
                - port
                x-kubernetes-list-type: map
                x-kubernetes-validations:
                - message: the PROXY protocol is for TCP only; remove acceptProxyProtocol
                    and sendProxyProtocol
                  rule: self.all(s, !(has(s.acceptProxyProtocol) && s.acceptProxyProtocol)
                    && !(has(s.sendProxyProtocol) && s.sendProxyProtocol))
                - message: in the pod, ports below 1024 and Tidegate's own are moved
                    up by 21000, so that two ports of this list collide; change one
                    of the two
                  rule: self.all(a, !(a.port < 1024 || a.port in [8080, 8443, 10254,
                    10255, 10256]) || self.all(b, b.port != a.port + 21000))
              useExistingIngressClass:
                description: Serves an existing IngressClass without changing it,
                  whichever controller it names, instead of creating one.
                type: boolean
              workload:
                description: Deployment, the default, scales with the load. DaemonSet
                  runs one pod on each node, and ignores scaling.
                enum:
                - Deployment
                - DaemonSet
                type: string
            type: object
            x-kubernetes-validations:
            - fieldPath: .namespace
              message: namespace is immutable; create a second fleet in the other
                namespace
              rule: has(self.__namespace__) == has(oldSelf.__namespace__) && (!has(self.__namespace__)
                || self.__namespace__ == oldSelf.__namespace__)
            - fieldPath: .managedBy
              message: managedBy is immutable; delete the resource and create it again
              rule: has(self.managedBy) == has(oldSelf.managedBy) && (!has(self.managedBy)
                || self.managedBy == oldSelf.managedBy)
            - fieldPath: .defaultIngressClass
              message: with shadow or useExistingIngressClass the IngressClass is
                left as it is; remove defaultIngressClass and annotate the class itself
              rule: '!(has(self.defaultIngressClass) && self.defaultIngressClass)
                || has(self.takeover) || (has(self.service) && has(self.service.name))
                || !((has(self.shadow) && self.shadow) || (has(self.useExistingIngressClass)
                && self.useExistingIngressClass))'
            - fieldPath: .loadBalancerSourceRanges
              message: only a load balancer filters by source; set service.type to
                LoadBalancer, or use the config key whitelist-source-range
              rule: '!has(self.service) || !has(self.service.type) || self.service.type
                == ''LoadBalancer'' || !has(self.loadBalancerSourceRanges) || size(self.loadBalancerSourceRanges)
                == 0'
            - message: a ClusterIP Service has no node ports; remove nodePort from
                tcpServices and udpServices, or change service.type
              rule: '!has(self.service) || !has(self.service.type) || self.service.type
                != ''ClusterIP'' || ((!has(self.tcpServices) || self.tcpServices.all(s,
                !has(s.nodePort))) && (!has(self.udpServices) || self.udpServices.all(s,
                !has(s.nodePort))))'
            - fieldPath: .additionalServices
              message: service and one of additionalServices have the same name; change
                one
              rule: '!has(self.additionalServices) || !has(self.service) || !has(self.service.name)
                || self.additionalServices.all(s, s.name != self.service.name)'
            - fieldPath: .workload
              message: a DaemonSet has one pod on each node; remove scaling.schedules,
                forecast and sparePods, or set workload to Deployment
              rule: '!has(self.workload) || self.workload != ''DaemonSet'' || !has(self.scaling)
                || !(has(self.scaling.schedules) || (has(self.scaling.forecast) &&
                self.scaling.forecast) || (has(self.scaling.sparePods) && self.scaling.sparePods
                > 0))'
            - fieldPath: .podDisruptionBudget
              message: a node's drain evicts no pod of a DaemonSet; remove podDisruptionBudget
              rule: '!has(self.workload) || self.workload != ''DaemonSet'' || !has(self.podDisruptionBudget)'
            - fieldPath: .httpDisabled
              message: on the host's network the HTTP port stays open; use hostPorts
                instead of hostNetwork, or remove httpDisabled
              rule: '!(has(self.hostNetwork) && self.hostNetwork && has(self.httpDisabled)
                && self.httpDisabled)'
          status:
            description: The state of the fleet as the operator last observed it.
            properties:
              address:
                description: |-
                  The address of the fleet's main Service: its load balancer's, an external IP, or else its cluster IP.
                  For a fleet that has only host ports, it is a node's address.
                type: string
              cloud:
                description: The cloud whose load balancer determines the defaults
                  of spec.drain.
                enum:
                - Azure
                - AWS
                - GCP
                - Other
                type: string
              conditions:
                description: The condition Available says whether the fleet serves
                  traffic. The other conditions say why it does not, or what limits
                  it.
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              controllerAvailableReplicas:
                description: The number of pods that the Deployment counts as available.
                format: int32
                type: integer
              controllerReadyReplicas:
                description: The number of pods that serve the current routes.
                format: int32
                type: integer
              controllerReplicas:
                description: The number of proxy pods.
                format: int32
                type: integer
              controllerUnavailableReplicas:
                description: The number of pods that the Deployment counts as unavailable.
                format: int32
                type: integer
              daemonSet:
                description: The DaemonSet of the proxy pods, if that is the workload.
                properties:
                  name:
                    description: The object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: The object's namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
              deployment:
                description: The Deployment of the proxy pods, which an external scaler
                  targets.
                properties:
                  name:
                    description: The object's name.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$
                    type: string
                  namespace:
                    description: The object's namespace.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - name
                - namespace
                type: object
              ingressClassName:
                description: The class that the fleet serves.
                type: string
              managedResourceRefs:
                description: The objects that the operator manages for this fleet.
                items:
                  description: ManagedObjectReference names an object that belongs
                    to a fleet.
                  properties:
                    apiGroup:
                      description: The kind's API group, unless it is the core group.
                      type: string
                    kind:
                      description: The object's kind.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: The object's namespace, unless it is cluster-scoped.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-type: atomic
              nodeAddresses:
                description: The addresses of the nodes that have a ready pod, if
                  those are published in the status of Ingresses.
                items:
                  type: string
                type: array
                x-kubernetes-list-type: atomic
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              routes:
                description: A summary of the fleet's Ingresses, their problems, and
                  the pods whose routes are out of date.
                properties:
                  ingresses:
                    description: The number of Ingresses of the fleet's class.
                    format: int32
                    type: integer
                  laggingPods:
                    description: Up to twenty of the ready pods whose routes have
                      been out of date for more than a few seconds.
                    items:
                      description: LaggingPod is a proxy pod that serves older routes
                        than the operator has.
                      properties:
                        message:
                          description: The pod's own error, if it has one.
                          type: string
                        name:
                          description: The pod's name.
                          type: string
                        reason:
                          description: 'Why the pod lags: Disconnected, ApplyFailed,
                            Behind or OtherVersion.'
                          type: string
                        since:
                          description: When the operator first saw it lag.
                          format: date-time
                          type: string
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                  problems:
                    description: The number of problems found in them and in the fleet's
                      settings.
                    format: int32
                    type: integer
                  worstProblems:
                    description: Up to ten of the problems, the most severe first.
                      Each object's events have the rest.
                    items:
                      type: string
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              scaling:
                description: The temporary minimum number of pods (the floor), what
                  has raised it, and its next planned increase.
                properties:
                  floor:
                    description: The current minimum number of pods, if that is above
                      minReplicas.
                    format: int32
                    type: integer
                  floorTime:
                    description: When the floor, or surgeFloor, was last set.
                    format: date-time
                    type: string
                  lastDecision:
                    description: The last scaling decision and its reason.
                    type: string
                  nextRise:
                    description: The next time at which a schedule or the forecast
                      raises the floor.
                    properties:
                      floor:
                        description: The floor from then on.
                        format: int32
                        type: integer
                      reason:
                        description: The schedule's name, or the demand that is expected,
                          in words.
                        type: string
                      source:
                        description: 'What raises the floor: Schedule or Forecast.'
                        type: string
                      time:
                        description: When the floor rises, which is some minutes before
                          the pods are needed.
                        format: date-time
                        type: string
                    type: object
                  reason:
                    description: The source in words, with the schedule's name or
                      the expected demand.
                    type: string
                  source:
                    description: 'What has raised the floor: Surge, Schedule, Forecast
                      or Connections.'
                    type: string
                  surgeFloor:
                    description: The floor that a surge alone would need, while another
                      source sets a higher one.
                    format: int32
                    type: integer
                  until:
                    description: When the source stops raising the floor. It is absent
                      for a surge, and if no end is known.
                    format: date-time
                    type: string
                type: object
              settings:
                description: The settings that the fleet falls back on while spec.config
                  is invalid.
                properties:
                  lastWhole:
                    description: 'The last valid spec.config: the latest that had
                      no bad setting and that the pods loaded.'
                    properties:
                      config:
                        additionalProperties:
                          type: string
                        description: Its keys and values.
                        type: object
                      generation:
                        description: The generation of the resource that had it.
                        format: int64
                        type: integer
                    type: object
                  refused:
                    description: The last few versions of spec.config that NGINX has
                      rejected since then.
                    items:
                      description: RefusedSettings identify a spec.config that NGINX
                        has rejected.
                      properties:
                        digest:
                          description: A digest of its keys and values.
                          type: string
                        reason:
                          description: NGINX's error message.
                          type: string
                      type: object
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              takeover:
                description: Present once a Service of another controller has been
                  cut over to the fleet.
                properties:
                  adopted:
                    description: True once the fleet owns its Services and IngressClasses.
                      Until then the Service only selects its pods.
                    type: boolean
                  service:
                    description: The Service whose address goes into the status of
                      Ingresses, unless spec.publishService names another.
                    type: string
                type: object
            type: object
        type: object
        x-kubernetes-validations:
        - fieldPath: .spec.ingressClassName
          message: ingressClassName is immutable; create a second fleet for the other
            class
          rule: '(has(self.spec.ingressClassName) ? self.spec.ingressClassName : self.metadata.name)
            == (has(oldSelf.spec.ingressClassName) ? oldSelf.spec.ingressClassName
            : oldSelf.metadata.name)'
    served: true
    storage: true
    subresources:
      status: {}
