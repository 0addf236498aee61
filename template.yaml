AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: >-
  Rollwright keeps Auto Scaling groups on their newest good image, and reports only the
  CloudFormation drift that is real.

Parameters:
  NotificationEmail:
    Type: String
    Default: ""
    Description: An address to subscribe to the notification topic. Optional.
  InstanceRoles:
    Type: CommaDelimitedList
    Description: >-
      Names of the instance roles in enrolled groups' launch templates, with their paths, such as
      web-instance,app/*. Auto Scaling refuses a refresh unless Rollwright may pass the role to EC2.
      Leave it empty if they have none.
  NamedGroups:
    Type: CommaDelimitedList
    Default: ""
    Description: Groups that the policy enrols by name, such as api-*. Tagged groups need no entry.
  NamedStacks:
    Type: CommaDelimitedList
    Default: ""
    Description: >-
      Stacks whose image parameter Rollwright may change. A stack that is itself tagged
      rollwright-stack-parameter needs no entry.
  MemberAccounts:
    Type: CommaDelimitedList
    Default: ""
    Description: Ids of the further accounts that may forward events. Or give OrganizationId.
  OrganizationId:
    Type: String
    Default: ""
    AllowedPattern: (o-[a-z0-9]{10,32})?
    Description: Lets every account of this organization forward events.
  LogRetentionDays:
    Type: Number
    Default: 90
    AllowedValues: [7, 14, 30, 60, 90, 180, 365, 731, 1827, 3653]

Conditions:
  HasEmail: !Not [!Equals [!Ref NotificationEmail, ""]]
  HasInstanceRoles: !Not [!Equals [!Join ["", !Ref InstanceRoles], ""]]
  HasNamedGroups: !Not [!Equals [!Join ["", !Ref NamedGroups], ""]]
  HasNamedStacks: !Not [!Equals [!Join ["", !Ref NamedStacks], ""]]
  HasMemberAccounts: !Not [!Equals [!Join ["", !Ref MemberAccounts], ""]]
  HasOrganization: !Not [!Equals [!Ref OrganizationId, ""]]

Globals:
  Function:
    CodeUri: functions/
    Runtime: python3.13
    Architectures: [arm64]
    MemorySize: 1024
    Timeout: 180
    Environment:
      Variables:
        ROLLWRIGHT_TABLE: !Ref State
        ROLLWRIGHT_TOPIC: !Ref Notifications
        ROLLWRIGHT_CHAT_TOPIC: !Ref ChatNotifications
        POWERTOOLS_SERVICE_NAME: rollwright
        POWERTOOLS_METRICS_NAMESPACE: Rollwright

Resources:
  # The CLI finds the table and both functions by the stack's name.
  State:
    # checkov:skip=CKV_AWS_119:DynamoDB encrypts it, and it holds ids and digests, no secret.
    Type: AWS::DynamoDB::Table
    Properties:
      TableName: !Ref AWS::StackName
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - {AttributeName: kind, AttributeType: S}
        - {AttributeName: name, AttributeType: S}
      KeySchema:
        - {AttributeName: kind, KeyType: HASH}
        - {AttributeName: name, KeyType: RANGE}
      PointInTimeRecoverySpecification: {PointInTimeRecoveryEnabled: true}
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain

  Notifications:
    Type: AWS::SNS::Topic
    Properties:
      KmsMasterKeyId: !Ref NotificationKey

  # The same notices, in the form that AWS's chat integration takes.
  ChatNotifications:
    Type: AWS::SNS::Topic
    Properties:
      KmsMasterKeyId: !Ref NotificationKey

  # CloudWatch alarms cannot publish to a topic under the key that AWS manages for SNS.
  NotificationKey:
    # checkov:skip=CKV_AWS_33:The wildcard is limited to this account, through SNS, as in AWS's own key.
    Type: AWS::KMS::Key
    Properties:
      Description: Encrypts Rollwright's notifications.
      EnableKeyRotation: true
      KeyPolicy:
        Version: "2012-10-17"
        Statement:
          - Sid: Administer
            Effect: Allow
            Principal: {AWS: !Sub "arn:${AWS::Partition}:iam::${AWS::AccountId}:root"}
            Action: kms:*
            Resource: "*"
          - Sid: Alarms
            Effect: Allow
            Principal: {Service: cloudwatch.amazonaws.com}
            Action: [kms:Decrypt, kms:GenerateDataKey*]
            Resource: "*"
          # Naming the functions' roles would make a cycle, since their policies name the topic.
          - Sid: PublishersInThisAccount
            Effect: Allow
            Principal: {AWS: "*"}
            Action: [kms:Decrypt, kms:GenerateDataKey*]
            Resource: "*"
            Condition:
              StringEquals:
                kms:CallerAccount: !Ref AWS::AccountId
                kms:ViaService: !Sub sns.${AWS::Region}.amazonaws.com

  EmailSubscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties:
      TopicArn: !Ref Notifications
      Protocol: email
      Endpoint: !Ref NotificationEmail

  Hints:
    # checkov:skip=CKV_AWS_27:SQS encrypts it with its own key, which this check overlooks.
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 1100
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetters.Arn
        maxReceiveCount: 5

  DeadLetters:
    # checkov:skip=CKV_AWS_27:SQS encrypts it with its own key, which this check overlooks.
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  HintsPolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref Hints]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: !GetAtt Hints.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !GetAtt ImageRule.Arn
                  - !GetAtt ImageTagRule.Arn
                  - !GetAtt ParameterRule.Arn
                  - !GetAtt CalendarRule.Arn
                  - !GetAtt RefreshRule.Arn
                  - !GetAtt GroupRule.Arn
                  - !GetAtt AlarmRule.Arn
                  - !GetAtt StackRule.Arn
                  - !GetAtt StackDriftRule.Arn

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Rollwright gave up on an event. Its log has the error.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetters.QueueName}]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      Threshold: 0
      ComparisonOperator: GreaterThanThreshold
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Notifications, !Ref ChatNotifications]

  SweepAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Rollwright has finished no sweep for 30 minutes, so nothing watches its rollouts.
      Namespace: Rollwright
      MetricName: Sweeps
      Dimensions: [{Name: service, Value: rollwright}]
      Statistic: Sum
      Period: 600
      EvaluationPeriods: 3
      Threshold: 1
      ComparisonOperator: LessThanThreshold
      TreatMissingData: breaching
      AlarmActions: [!Ref Notifications, !Ref ChatNotifications]
      OKActions: [!Ref Notifications, !Ref ChatNotifications]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"start": "-P7D", "widgets": [
          {"type": "alarm", "width": 24, "height": 2, "properties": {
            "title": "Alarms", "alarms": ["${SweepAlarm.Arn}", "${DeadLettersAlarm.Arn}"]}},
          {"type": "metric", "width": 12, "properties": {
            "title": "Groups behind and held", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["Rollwright", "GroupsBehind", "service", "rollwright"],
              ["Rollwright", "GroupsHeld", "service", "rollwright"],
              ["Rollwright", "Groups", "service", "rollwright"]]}},
          {"type": "metric", "width": 12, "properties": {
            "title": "Oldest image, in days", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["Rollwright", "OldestImageDays", "service", "rollwright"]]}},
          {"type": "metric", "width": 12, "properties": {
            "title": "Groups past their deadline", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["Rollwright", "GroupsPastDeadline", "service", "rollwright"]]}},
          {"type": "metric", "width": 12, "properties": {
            "title": "Oldest instance, in days", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["Rollwright", "OldestInstanceDays", "service", "rollwright"]]}},
          {"type": "metric", "width": 12, "properties": {
            "title": "Rollouts", "region": "${AWS::Region}", "stat": "Maximum", "metrics": [
              ["Rollwright", "Rollouts", "service", "rollwright"],
              ["Rollwright", "QuarantinedImages", "service", "rollwright"]]}},
          {"type": "metric", "width": 12, "properties": {
            "title": "Real against suppressed drift", "region": "${AWS::Region}", "stat": "Maximum",
            "period": 900, "metrics": [
              ["Rollwright", "RealDrift", "service", "rollwright"],
              ["Rollwright", "SuppressedDrift", "service", "rollwright"],
              ["Rollwright", "UncheckedResources", "service", "rollwright"],
              ["Rollwright", "UnknownStacks", "service", "rollwright"]]}}]}

  # These two admit only the forwarding role of infra/aws/member.yaml.
  AccountsMayForward:
    Type: AWS::Events::EventBusPolicy
    Condition: HasMemberAccounts
    Properties:
      StatementId: !Sub ${AWS::StackName}-accounts
      Statement:
        Effect: Allow
        Principal: {AWS: !Ref MemberAccounts}
        Action: events:PutEvents
        Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
        Condition:
          ArnLike: {aws:PrincipalArn: !Sub "arn:${AWS::Partition}:iam::*:role/rollwright-events-*"}

  OrganizationMayForward:
    Type: AWS::Events::EventBusPolicy
    Condition: HasOrganization
    Properties:
      StatementId: !Sub ${AWS::StackName}-organization
      Statement:
        Effect: Allow
        Principal: "*"
        Action: events:PutEvents
        Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
        Condition:
          StringEquals: {aws:PrincipalOrgID: !Ref OrganizationId}
          ArnLike: {aws:PrincipalArn: !Sub "arn:${AWS::Partition}:iam::*:role/rollwright-events-*"}

  ImageRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2, aws.imagebuilder]
        detail-type: [EC2 AMI State Change, EC2 Image Builder Image State Change]
      Targets: [{Id: hints, Arn: !GetAtt Hints.Arn}]

  ImageTagRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.tag]
        detail-type: [Tag Change on Resource]
        detail:
          service: [ec2]
          resource-type: [image]
      Targets: [{Id: hints, Arn: !GetAtt Hints.Arn}]

  ParameterRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ssm]
        detail-type: [Parameter Store Change]
        detail:
          type: [String]
      Targets: [{Id: hints, Arn: !GetAtt Hints.Arn}]

  CalendarRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ssm]
        detail-type: [Calendar State Change]
        detail:
          state: [OPEN]
      Targets: [{Id: hints, Arn: !GetAtt Hints.Arn}]

  RefreshRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.autoscaling]
        detail-type: [{prefix: EC2 Auto Scaling Instance Refresh}]
      Targets: [{Id: hints, Arn: !GetAtt Hints.Arn}]

  # These arrive only where a CloudTrail trail is active. The sweep finds the same changes.
  GroupRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.autoscaling, aws.ec2]
        detail-type: [AWS API Call via CloudTrail]
        detail:
          $or:
            - eventSource: [autoscaling.amazonaws.com]
              eventName: [CreateAutoScalingGroup, CreateOrUpdateTags, DeleteTags]
            - eventName: [CreateLaunchTemplateVersion, ModifyLaunchTemplate]
      Targets: [{Id: hints, Arn: !GetAtt Hints.Arn}]

  AlarmRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.cloudwatch]
        detail-type: [CloudWatch Alarm State Change]
        detail:
          state:
            value: [ALARM]
      Targets: [{Id: hints, Arn: !GetAtt Hints.Arn}]

  # Only the stack updates that Rollwright started.
  StackRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.cloudformation]
        detail-type: [CloudFormation Stack Status Change]
        detail:
          client-request-token: [{prefix: rollwright-}]
      Targets: [{Id: hints, Arn: !GetAtt Hints.Arn}]

  StackDriftRule:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.cloudformation]
        detail-type: [CloudFormation Drift Detection Status Change]
        detail:
          status-details:
            stack-drift-status: [DRIFTED]
      Targets: [{Id: hints, Arn: !GetAtt Hints.Arn}]

  RolloutLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  Rollout:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, WorkingDirectory: .}
    Properties:
      FunctionName: !Ref AWS::StackName
      Handler: rollwright.aws.handlers.rollout
      Role: !GetAtt RolloutRole.Arn
      LoggingConfig: {LogGroup: !Ref RolloutLogs}
      Environment:
        Variables:
          ROLLWRIGHT_QUEUE: !Ref Hints
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeadLetters.Arn}
      Events:
        Hints:
          Type: SQS
          Properties:
            Queue: !GetAtt Hints.Arn
            BatchSize: 500
            MaximumBatchingWindowInSeconds: 15
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: {MaximumConcurrency: 2}
        Sweep:
          Type: Schedule
          Properties:
            Schedule: rate(5 minutes)

  RolloutRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: function
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:Query]
                Resource: !GetAtt State.Arn
              - Effect: Allow
                Action: sns:Publish
                Resource: [!Ref Notifications, !Ref ChatNotifications]
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals: {events:source: rollwright}
              # For the policy's freezes. Another account may share its calendar with this one.
              - Effect: Allow
                Action: ssm:GetCalendarState
                Resource: !Sub arn:${AWS::Partition}:ssm:*:*:document/*
              # It wakes itself with a delayed message. Lambda does the other three for it.
              - Effect: Allow
                Action: [sqs:SendMessage, sqs:DeleteMessage, sqs:GetQueueAttributes, sqs:ReceiveMessage]
                Resource: !GetAtt Hints.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeadLetters.Arn
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt RolloutLogs.Arn
              - Effect: Allow
                Action: sts:AssumeRole
                Resource: !Sub arn:${AWS::Partition}:iam::*:role/rollwright-rollout
        # infra/aws/member.yaml gives further accounts the same policy.
        - PolicyName: fleet
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Sid: Read
                Effect: Allow
                Action:
                  - autoscaling:DescribeAutoScalingGroups
                  - autoscaling:DescribeInstanceRefreshes
                  - autoscaling:DescribeLaunchConfigurations
                  - autoscaling:DescribeLifecycleHooks
                  - autoscaling:DescribeScalingActivities
                  - autoscaling:DescribeScheduledActions
                  - autoscaling:DescribeWarmPool
                  - cloudformation:DescribeStacks
                  - cloudformation:GetTemplate
                  - cloudformation:ListStackResources
                  - cloudwatch:DescribeAlarmHistory
                  - cloudwatch:DescribeAlarms
                  - ec2:DescribeCapacityReservations
                  - ec2:DescribeImages
                  - ec2:DescribeInstances
                  - ec2:DescribeInstanceStatus
                  - ec2:DescribeInstanceTypes
                  - ec2:DescribeLaunchTemplateVersions
                  - ec2:DescribeTags
                  - ecs:DescribeCapacityProviders
                  - ecs:DescribeClusters
                  - ecs:DescribeContainerInstances
                  - ecs:ListClusters
                  - ecs:ListContainerInstances
                  - elasticloadbalancing:DescribeInstanceHealth
                  - elasticloadbalancing:DescribeTargetHealth
                  - imagebuilder:ListImageBuildVersions
                  - imagebuilder:ListImages
                  - ssm:GetParameter
                  - ssm:GetParameterHistory
                  - ssm:GetParameters
                Resource: "*"
              - Sid: NoSecureStrings
                Effect: Deny
                Action: kms:Decrypt
                Resource: "*"
                Condition: {StringLike: {kms:ViaService: ssm.*}}
              - Sid: GroupsInAChannel
                Effect: Allow
                Action:
                  - autoscaling:CancelInstanceRefresh
                  - autoscaling:RollbackInstanceRefresh
                  - autoscaling:StartInstanceRefresh
                  - autoscaling:UpdateAutoScalingGroup
                Resource: "*"
                Condition: {"Null": {autoscaling:ResourceTag/rollwright-channel: "false"}}
              - Sid: GroupsRefreshedOnTags
                Effect: Allow
                Action: [autoscaling:CancelInstanceRefresh, autoscaling:StartInstanceRefresh]
                Resource: "*"
                Condition: {"Null": {autoscaling:ResourceTag/rollwright-on-tags: "false"}}
              - Sid: GroupsRefreshedOnDrift
                Effect: Allow
                Action: [autoscaling:CancelInstanceRefresh, autoscaling:StartInstanceRefresh]
                Resource: "*"
                Condition: {"Null": {autoscaling:ResourceTag/rollwright-on-drift: "false"}}
              - !If
                - HasNamedGroups
                - Sid: NamedGroups
                  Effect: Allow
                  Action:
                    - autoscaling:CancelInstanceRefresh
                    - autoscaling:RollbackInstanceRefresh
                    - autoscaling:StartInstanceRefresh
                    - autoscaling:UpdateAutoScalingGroup
                  # Join and Split put the prefix before each name.
                  Resource: !Split
                    - ","
                    - !Sub
                      - arn:*:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/${Names}
                      - Names: !Join [",arn:*:autoscaling:*:*:autoScalingGroup:*:autoScalingGroupName/", !Ref NamedGroups]
                - !Ref AWS::NoValue
              # IAM cannot tell which templates a group uses.
              - Sid: Templates
                Effect: Allow
                Action: [ec2:CreateLaunchTemplateVersion, ec2:DeleteLaunchTemplateVersions, ec2:ModifyLaunchTemplate]
                Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:launch-template/*
              - Sid: RetagInstancesOfGroups
                Effect: Allow
                Action: [ec2:CreateTags, ec2:DeleteTags]
                Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:instance/*
                Condition: {"Null": {"aws:ResourceTag/aws:autoscaling:groupName": "false"}}
              - Sid: PublishForTerraform
                Effect: Allow
                Action: ssm:PutParameter
                Resource: !Sub arn:${AWS::Partition}:ssm:*:${AWS::AccountId}:parameter/rollwright/*
              # Auto Scaling tries the next three as a dry run, as whoever gives a group a template.
              - Sid: Launch
                Effect: Allow
                Action: ec2:RunInstances
                # A template can also name a group of hosts or reservations, and a licence.
                Resource:
                  - !Sub arn:${AWS::Partition}:ec2:*:*:*
                  - !Sub arn:${AWS::Partition}:resource-groups:*:*:group/*
                  - !Sub arn:${AWS::Partition}:license-manager:*:*:license-configuration:*
              - Sid: TagAtLaunch
                Effect: Allow
                Action: ec2:CreateTags
                Resource: !Sub arn:${AWS::Partition}:ec2:*:${AWS::AccountId}:*/*
                Condition: {StringEquals: {ec2:CreateAction: RunInstances}}
              - !If
                - HasInstanceRoles
                - Sid: PassInstanceRoles
                  Effect: Allow
                  Action: iam:PassRole
                  Resource: !Split
                    - ","
                    - !Sub ["arn:*:iam::*:role/${Names}", Names: !Join [",arn:*:iam::*:role/", !Ref InstanceRoles]]
                  Condition: {StringEquals: {iam:PassedToService: !Sub "ec2.${AWS::URLSuffix}"}}
                - !Ref AWS::NoValue
              - Sid: TaggedStacks
                Effect: Allow
                Action:
                  - cloudformation:CancelUpdateStack
                  - cloudformation:CreateChangeSet
                  - cloudformation:DeleteChangeSet
                  - cloudformation:DescribeChangeSet
                  - cloudformation:DescribeStackEvents
                  - cloudformation:ExecuteChangeSet
                Resource: !Sub arn:${AWS::Partition}:cloudformation:*:${AWS::AccountId}:stack/*
                Condition: {"Null": {aws:ResourceTag/rollwright-stack-parameter: "false"}}
              - !If
                - HasNamedStacks
                - Sid: NamedStacks
                  Effect: Allow
                  Action:
                    - cloudformation:CancelUpdateStack
                    - cloudformation:CreateChangeSet
                    - cloudformation:DeleteChangeSet
                    - cloudformation:DescribeChangeSet
                    - cloudformation:DescribeStackEvents
                    - cloudformation:ExecuteChangeSet
                  Resource: !Split
                    - ","
                    - !Sub
                      - arn:*:cloudformation:*:*:stack/${Names}/*
                      - Names: !Join ["/*,arn:*:cloudformation:*:*:stack/", !Ref NamedStacks]
                - !Ref AWS::NoValue
              # CloudFormation makes the last two's calls as this role, if the stack has no service role.
              - Sid: StackUpdatesRead
                Effect: Allow
                Action:
                  - autoscaling:Describe*
                  - ec2:Describe*
                  - elasticloadbalancing:Describe*
                  - iam:GetInstanceProfile
                Resource: "*"
              - Sid: StackUpdatesReplace
                Effect: Allow
                Action:
                  - autoscaling:ResumeProcesses
                  - autoscaling:SuspendProcesses
                  - autoscaling:TerminateInstanceInAutoScalingGroup
                Resource: "*"
                Condition: {"Null": {autoscaling:ResourceTag/rollwright-stack-parameter: "false"}}

  DriftLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  Drift:
    Type: AWS::Serverless::Function
    Metadata: {BuildMethod: makefile, WorkingDirectory: .}
    Properties:
      FunctionName: !Sub ${AWS::StackName}-drift
      Handler: rollwright.aws.handlers.drift
      Role: !GetAtt DriftRole.Arn
      LoggingConfig: {LogGroup: !Ref DriftLogs}
      Environment:
        Variables:
          ROLLWRIGHT_DRIFT_READER: !GetAtt DriftReaderRole.Arn
      DeadLetterQueue: {Type: SQS, TargetArn: !GetAtt DeadLetters.Arn}
      Events:
        Detection:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.cloudformation]
              detail-type: [CloudFormation Drift Detection Status Change]
              detail:
                status-details:
                  detection-status: [DETECTION_COMPLETE, DETECTION_FAILED]
        Deployment:
          Type: EventBridgeRule
          Properties:
            Pattern:
              source: [aws.cloudformation]
              detail-type: [CloudFormation Stack Status Change]
              detail:
                status-details:
                  status: [CREATE_COMPLETE, UPDATE_COMPLETE, UPDATE_ROLLBACK_COMPLETE, IMPORT_COMPLETE]
        Schedule:
          Type: Schedule
          Properties:
            Schedule: rate(15 minutes)

  DriftRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {Service: lambda.amazonaws.com}, Action: sts:AssumeRole}
      Policies:
        - PolicyName: drift
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:Query]
                Resource: !GetAtt State.Arn
              # It reads what rollouts wrote, and cannot change it.
              - Effect: Allow
                Action: dynamodb:PutItem
                Resource: !GetAtt State.Arn
                Condition:
                  ForAllValues:StringEquals: {dynamodb:LeadingKeys: [drift, drift-attachments]}
              - Effect: Allow
                Action: sns:Publish
                Resource: [!Ref Notifications, !Ref ChatNotifications]
              - Effect: Allow
                Action: events:PutEvents
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/default
                Condition:
                  StringEquals: {events:source: rollwright}
              # DriftReaderRole's own trust policy admits this role in the home account.
              - Effect: Allow
                Action: sts:AssumeRole
                Resource: !Sub arn:${AWS::Partition}:iam::*:role/rollwright-drift
              # Lambda does these two for the function.
              - Effect: Allow
                Action: sqs:SendMessage
                Resource: !GetAtt DeadLetters.Arn
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt DriftLogs.Arn

  # Detection reads every resource with the caller's permissions. This role sees settings, and no data.
  DriftReaderRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Principal: {AWS: !GetAtt DriftRole.Arn}, Action: sts:AssumeRole}
      ManagedPolicyArns:
        - !Sub arn:${AWS::Partition}:iam::aws:policy/ReadOnlyAccess
      Policies:
        - PolicyName: settings-only
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action:
                  - cloudformation:BatchDescribeTypeConfigurations
                  - cloudformation:DetectStackDrift
                  - cloudformation:DetectStackResourceDrift
                Resource: "*"
              - Effect: Deny
                Action:
                  - athena:GetQueryResults*
                  - cassandra:Select
                  - cloudtrail:GetQueryResults
                  - codeartifact:GetPackageVersionAsset
                  - codeartifact:ReadFromRepository
                  - codecommit:GetBlob
                  - codecommit:GetFile
                  - codecommit:GitPull
                  - cognito-idp:ListUsers*
                  - dynamodb:BatchGetItem
                  - dynamodb:GetItem
                  - dynamodb:GetRecords
                  - dynamodb:PartiQLSelect
                  - dynamodb:Query
                  - dynamodb:Scan
                  - ec2:GetConsole*
                  - ec2:GetPasswordData
                  - ecr:BatchGetImage
                  - ecr:GetDownloadUrlForLayer
                  - es:ESHttp*
                  - glacier:GetJobOutput
                  - kinesis:GetRecords
                  - logs:FilterLogEvents
                  - logs:GetLogEvents
                  - logs:GetLogRecord
                  - logs:GetQueryResults
                  - logs:StartLiveTail
                  - logs:StartQuery
                  - rds:Download*
                  - s3:GetObject*
                  - s3-object-lambda:GetObject*
                  - s3express:CreateSession
                  - s3tables:GetTableData
                  - sdb:GetAttributes
                  - sdb:Select
                  - secretsmanager:BatchGetSecretValue
                  - secretsmanager:GetSecretValue
                  - sqs:ReceiveMessage
                  - states:DescribeExecution
                  - states:GetExecutionHistory
                Resource: "*"
              # This keeps SecureString parameters shut. Lambda decrypts to show a function's settings.
              - Effect: Deny
                Action: kms:Decrypt
                Resource: "*"
                Condition:
                  StringNotLike: {kms:ViaService: lambda.*.amazonaws.com}

Outputs:
  NotificationTopic:
    Description: Subscribe email, a pager or a queue to this topic.
    Value: !Ref Notifications
  ChatTopic:
    Description: Subscribe a Slack or Teams channel to this topic.
    Value: !Ref ChatNotifications
  HintQueue:
    Description: The queue in front of the rollout function.
    Value: !GetAtt Hints.Arn
  RolloutRoleArn:
    Description: For infra/aws/member.yaml.
    Value: !GetAtt RolloutRole.Arn
  DriftRoleArn:
    Description: For infra/aws/member.yaml.
    Value: !GetAtt DriftRole.Arn
