"""The former name, until the last import of it has moved."""

from fasttree.training.arguments import TrainingArguments

Request = TrainingArguments
