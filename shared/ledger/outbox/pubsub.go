package outbox

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	pubsub "cloud.google.com/go/pubsub/v2/apiv1"
	pb "cloud.google.com/go/pubsub/v2/apiv1/pubsubpb"
	"google.golang.org/api/option"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"

	"github.com/coinledger/coinledger/shared/ledger/boot"
	"github.com/coinledger/coinledger/shared/platform/fault"
)

// TopicName is the Pub/Sub topic of the events.
const TopicName = "coinledger-events"

// publishTime bounds the client's own retries. Eventarc and reconciliation try again later.
const publishTime = 20 * time.Second

// PubSub is the Topic in Pub/Sub or its emulator. It uses Google's low-level
// client, because the usual one sends from the background, where a function gets no CPU.
type PubSub struct {
	client *pubsub.TopicAdminClient
	name   string
}

// MustOpen returns a deployed function's topic, or ends the process. It returns nil if events are off.
func MustOpen(env *boot.Env) Topic {
	if !env.Config.HasEvents() {
		return nil
	}
	topic, err := Open(context.Background(), EmulatorHost(), env.Config.Project)
	if err != nil {
		boot.Fatal(env.Log, err)
	}
	return topic
}

// EmulatorHost returns the host and port in PUBSUB_EMULATOR_HOST, if that is set.
func EmulatorHost() string { return strings.TrimPrefix(os.Getenv("PUBSUB_EMULATOR_HOST"), "http://") }

// Open uses the emulator at a host, where it creates the topic and looks for no
// credentials. With no host, it uses Pub/Sub itself.
func Open(ctx context.Context, emulatorHost, project string) (*PubSub, error) {
	if emulatorHost == "" {
		return open(ctx, project, option.WithTelemetryDisabled())
	}
	ctx, cancel := context.WithTimeout(ctx, publishTime)
	defer cancel()
	conn, err := grpc.NewClient("passthrough:///"+emulatorHost, grpc.WithNoProxy(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return nil, err
	}
	topic, err := open(ctx, project, option.WithGRPCConn(conn))
	if err == nil {
		_, err = topic.client.CreateTopic(ctx, &pb.Topic{Name: topic.name})
	}
	if err != nil && status.Code(err) != codes.AlreadyExists {
		_ = conn.Close()
		return nil, err
	}
	return topic, nil
}

func open(ctx context.Context, project string, how option.ClientOption) (*PubSub, error) {
	client, err := pubsub.NewTopicAdminClient(ctx, how)
	if err != nil {
		return nil, fmt.Errorf("opening Pub/Sub: %w", err)
	}
	return &PubSub{client, "projects/" + project + "/topics/" + TopicName}, nil
}

// Close releases the connection.
func (p *PubSub) Close() error { return p.client.Close() }

// Publish implements Topic.
func (p *PubSub) Publish(ctx context.Context, messages []Message) error {
	request := &pb.PublishRequest{Topic: p.name}
	for _, m := range messages {
		request.Messages = append(request.Messages, &pb.PubsubMessage{Data: m.Data, Attributes: m.Attributes})
	}
	ctx, cancel := context.WithTimeout(ctx, publishTime)
	defer cancel()
	switch _, err := p.client.Publish(ctx, request); status.Code(err) {
	case codes.OK:
		return nil
	case codes.NotFound, codes.PermissionDenied, codes.Unauthenticated, codes.InvalidArgument, codes.FailedPrecondition:
		return fault.New(fault.Internal, "Pub/Sub refused to publish to %s; deploy again", TopicName).Because(err)
	default:
		return fault.New(fault.Busy, "Pub/Sub is out of reach").Because(err)
	}
}
