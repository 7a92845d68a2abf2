package mcp

import (
	"context"
	"fmt"
	"sync"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// progressInterval is short enough for a client that gives up after a few seconds with no news.
const progressInterval = 2 * time.Second

// reportProgress tells a client that gave a progress token how many seconds its call has taken so far.
// Once stop has returned nothing more is sent, since the protocol forbids progress after the reply.
func reportProgress(ctx context.Context, call *sdk.CallToolRequest) (stop func()) {
	token := call.Params.GetProgressToken()
	if token == nil {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	var reporter sync.WaitGroup
	reporter.Go(func() {
		for waited := progressInterval; ; waited += progressInterval {
			select {
			case <-ctx.Done():
				return
			case <-time.After(progressInterval):
			}
			// If the client is gone, the call itself ends.
			_ = call.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{
				ProgressToken: token, Progress: waited.Seconds(), Message: fmt.Sprintf("still waiting after %v", waited),
			})
		}
	})
	return func() {
		cancel()
		reporter.Wait()
	}
}
