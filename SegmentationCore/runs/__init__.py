"""The part of each verb that needs torch. It starts once the input has been checked."""
