package simulation

// cluster is a model of the nodes' room and of the pods in it. The nodes are full: they hold the
// replicas and the spare pods, more room takes a node's start, and room that is not needed goes at once.
type cluster struct {
	spare int32
	// room is counted in pods, and pods are those that have found some.
	room, pods pool
}

func newCluster(fleet Fleet, replicas int32) *cluster {
	return &cluster{
		spare: fleet.SparePods,
		room:  pool{ready: replicas + fleet.SparePods, delay: int(fleet.NodeStart.Seconds())},
		pods:  pool{ready: replicas, delay: int(fleet.Startup.Seconds())},
	}
}

// run returns the number of pods that take traffic in that second. A replica has room before any spare pod does.
func (c *cluster) run(second int, replicas int32) int32 {
	room := c.room.resize(second, replicas+c.spare)
	return c.pods.resize(second, min(replicas, room))
}

// pool is a number of things that each take delay seconds to come.
type pool struct {
	ready int32
	delay int
	// coming is the second at which each of the others is ready.
	coming []int
}

// resize asks for that many, the newest going first, and returns how many are ready.
func (p *pool) resize(second int, want int32) int32 {
	p.ready = min(p.ready, want)
	missing := int(want - p.ready)
	for len(p.coming) < missing {
		p.coming = append(p.coming, second+p.delay)
	}
	p.coming = p.coming[:missing]
	for len(p.coming) > 0 && p.coming[0] <= second {
		p.ready++
		p.coming = p.coming[1:]
	}
	return p.ready
}
