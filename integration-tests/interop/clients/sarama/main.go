// Creates a topic, writes to it in each codec and reads it in a group, with sarama held to one
// release of Kafka. It sends that release's versions without asking the broker.
//
// Usage: sarama BOOTSTRAP TOPIC RELEASE. Prints the values that it read.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"strings"

	"github.com/IBM/sarama"
)

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

type reader struct {
	left int
	done context.CancelFunc
}

func (*reader) Setup(sarama.ConsumerGroupSession) error   { return nil }
func (*reader) Cleanup(sarama.ConsumerGroupSession) error { return nil }

func (r *reader) ConsumeClaim(session sarama.ConsumerGroupSession, claim sarama.ConsumerGroupClaim) error {
	for message := range claim.Messages() {
		fmt.Println(string(message.Value))
		session.MarkMessage(message, "")
		if r.left--; r.left == 0 {
			r.done()
		}
	}
	return nil
}

func main() {
	brokers, topic := strings.Split(os.Args[1], ","), os.Args[2]
	config := sarama.NewConfig()
	config.Version = must(sarama.ParseKafkaVersion(os.Args[3]))
	config.Producer.Return.Successes = true
	config.Producer.Retry.Max = 100
	config.Metadata.Retry.Max = 100
	config.Consumer.Offsets.Initial = sarama.OffsetOldest

	admin := must(sarama.NewClusterAdmin(brokers, config))
	check(admin.CreateTopic(topic, &sarama.TopicDetail{NumPartitions: 1, ReplicationFactor: 1}, false))

	codecs := []sarama.CompressionCodec{
		sarama.CompressionNone, sarama.CompressionGZIP, sarama.CompressionSnappy, sarama.CompressionLZ4,
	}
	if config.Version.IsAtLeast(sarama.V2_1_0_0) {
		codecs = append(codecs, sarama.CompressionZSTD)
	}
	for _, codec := range codecs {
		own := *config
		own.Producer.Compression = codec
		producer := must(sarama.NewSyncProducer(brokers, &own))
		message := sarama.ProducerMessage{Topic: topic, Value: sarama.StringEncoder(codec.String())}
		_, _, err := producer.SendMessage(&message)
		check(err)
		check(producer.Close())
	}
	if _, listed := must(admin.ListTopics())[topic]; !listed {
		log.Fatal("the topic is not listed")
	}

	group := must(sarama.NewConsumerGroup(brokers, topic, config))
	reading, done := context.WithCancel(context.Background())
	check(group.Consume(reading, []string{topic}, &reader{len(codecs), done}))
	check(group.Close())
}
