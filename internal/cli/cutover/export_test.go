package cutover

import "time"

// Hurry spares a test the minute's wait for endpoints that never come.
func (p *Plan) Hurry() { p.timeout = time.Second }
