package resolver

import (
	"bufio"
	"errors"
	"io"
	"net"
	"strings"
	"time"
)

const (
	maxNameBytes = 256
	// retryAfter is for a socket that is out of descriptors or memory, for now.
	retryAfter = 50 * time.Millisecond
)

// Serve answers NGINX's Lua until the listener is closed. A question is a name on a line. The answer is a line of
// addresses, which is empty if the name has none that may be reached. If Resolve fails there is no line.
func (r *Resolver) Serve(listener net.Listener) {
	for {
		connection, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(retryAfter)
			continue
		}
		go r.answerLine(connection)
	}
}

func (r *Resolver) answerLine(connection net.Conn) {
	defer connection.Close()
	_ = connection.SetDeadline(time.Now().Add(3 * firstWait)) // It fails only once closed.
	name, err := bufio.NewReaderSize(io.LimitReader(connection, maxNameBytes), maxNameBytes).ReadString('\n')
	if err != nil {
		return
	}
	addresses, err := r.Resolve(strings.TrimSpace(name))
	if err != nil {
		return
	}
	words := make([]string, len(addresses))
	for i, address := range addresses {
		words[i] = address.String()
	}
	_, _ = io.WriteString(connection, strings.Join(words, " ")+"\n") // Lua asks again.
}
