FRAMEWORK_NAMES: dict[str, str]
