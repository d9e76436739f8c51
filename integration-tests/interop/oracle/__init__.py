"""Sends the same requests to Apache Kafka and to us, and compares the answers.

A scenario is a function of a Side. It runs on both brokers at each version of its API.
"""
