"""The benchmark: Odradek beside Apache Kafka. docs/performance.md gives the method."""
