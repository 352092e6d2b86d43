"""Chinese, in simplified and traditional characters."""

from agentleak_runtime.detection.learn.vocabulary.language import Language

CHINESE = Language(
    glossary="""
full name: 姓名, 全名, 真名, 实名, 實名, 户名, 戶名, 曾用名, 中文名
name: 名, 名字, 名称, 名稱, 英文名
last name: 姓, 姓氏
nickname: 昵称, 暱稱
date of birth: 出生日期, 出生年月日, 出生年月, 出生日, 生日, 出生时间, 出生時間
birthplace: 出生地, 籍贯, 籍貫
address: 地址, 住址, 住所, 居住地, 现住地, 現居地, 户籍所在地, 戶籍地, 通讯处, 通訊處
road: 街道, 门牌号, 門牌
city: 城市, 市, 縣市
postcode: 邮编, 郵編, 邮政编码, 郵遞區號
phone: 电话, 電話, 手机号, 手機號, 手机号码, 手機號碼, 座机, 市話, 传真, 傳真, 联系方式, 聯絡方式
mobile: 手机, 手機
email: 邮箱, 郵箱, 电子邮件, 電子郵件, 电邮, 電郵, 電子信箱, 信箱
national id: 身份证, 身份證, 身分證, 身份号码, 证件号, 證件號, 证件号码, 證件號碼, 居留證
social security: 社保号, 社保卡, 社会保障号, 社会保障卡, 社保账号, 勞保證號
tax id: 税号, 稅號, 纳税人识别号, 稅籍編號
passport: 护照, 護照
driver license: 驾驶证, 駕駛證, 驾照, 駕照
medical record number: 病历号, 病歷號, 病案号, 住院号, 住院號, 门诊号, 門診號, 就诊卡号
health card: 医保卡, 医保号, 医保编号, 健保卡
policy number: 保单号, 保單號
credit card: 信用卡, 借记卡, 金融卡
card number: 卡号, 卡號
cvv: 安全码, 安全碼
bank account: 银行卡, 銀行卡, 银行账号, 銀行帳號, 银行账户, 銀行帳戶, 银行帐号, 工资卡, 收款账号, 匯款帳號
account: 账号, 帳號, 帐号, 账户, 帳戶, 賬戶
license plate: 车牌, 車牌, 车架号
biometric: 指纹, 指紋
password: 密码, 密碼, 口令
secret key: 密钥, 密鑰, 金鑰
diagnosis: 诊断, 診斷, 病史, 主诉, 主訴, 病名, 病情, 慢性病
condition: 疾病, 症状, 症狀, 手术, 手術, 治疗, 治療, 健康状况, 健康狀況
allergy: 过敏, 過敏
lab result: 检验结果, 檢驗結果, 化验结果, 体检结果
blood type: 血型
disability: 残疾, 殘疾, 身心障礙
medication: 用药, 用藥, 处方, 處方, 医嘱, 醫囑
drug: 药物, 藥物, 药品, 藥品, 药名, 藥名
salary: 工资, 工資, 薪资, 薪資, 薪水, 薪酬, 薪金, 月薪, 年薪, 底薪, 本薪
pay: 奖金, 獎金, 津贴, 津貼, 时薪, 時薪, 实发, 實發, 应发, 應發, 實領, 收入, 所得
income: 年收入, 月收入, 个人收入, 個人收入, 家庭收入
balance: 余额, 餘額, 存款
account balance: 账户余额, 帳戶餘額
loan: 贷款, 貸款, 房贷, 房貸, 欠款, 负债, 負債
credit score: 信用评分, 信用評分, 信用分
criminal record: 犯罪记录, 犯罪紀錄, 前科, 案底
offense: 罪名
disciplinary: 处分, 處分, 懲戒
internal note: 内部备注, 內部備註, 病程记录
note: 备注, 備註, 附注, 附註
sick leave: 病假, 请假原因, 请假事由, 請假原因, 請假事由
performance review: 绩效评价, 绩效评语, 绩效考核, 績效考核, 考績
termination reason: 离职原因, 離職原因
grievance: 申诉, 申訴
grade: 成绩, 成績
legal advice: 法律意见, 法律意見
ethnicity: 民族, 种族, 種族
religion: 宗教
political affiliation: 政治面貌
sexual orientation: 性取向, 性傾向
last four: 后四位, 後四碼, 末四碼, 尾号
patient: 患者, 病人, 病患, 就诊人
customer: 客户, 客戶, 顾客, 顧客, 买家, 買家, 收货人, 收貨人, 投保人, 被保险人, 被保險人, 持卡人, 借款人
employee: 员工, 員工, 职工, 職工, 职员, 職員, 雇员
employee id: 工号, 工號, 员工编号, 員工編號
customer id: 客户编号, 客戶編號, 客户号, 会员号, 會員編號, 学号, 學號, 患者编号
applicant: 申请人, 申請人, 候选人, 应聘者, 應徵者
person: 学生, 學生, 会员, 會員, 乘客, 旅客, 租客, 房客, 配偶, 家属, 家屬, 监护人, 監護人, 受益人, 当事人
contact: 联系人, 聯絡人, 聯繫人
user: 用户, 用戶, 使用者
username: 用户名, 用戶名, 使用者名稱
doctor: 医生, 醫生, 医师, 醫師, 护士, 護理師
owner: 负责人, 負責人, 经理, 經理, 主管, 作者, 律师, 律師, 收件人, 发件人, 寄件人, 父亲, 母亲, 父親, 母親
product: 商品, 产品, 產品, 物品, 品牌, 品, 设备, 設備, 书, 書
company: 公司, 企业, 企業, 单位, 單位, 机构, 機構, 供应商, 供應商, 医院, 醫院, 学校, 學校, 银行, 銀行, 店
department: 部门, 部門, 科室
project: 项目, 項目, 專案, 任务, 任務, 活动, 活動, 课程, 課程, 应用, 應用, 服务, 服務
file: 文件, 檔案
server: 服务器, 伺服器, 主机, 主機, 域, 网络, 網路, 监听, 监控, 内存, 网关, 系统, 系統, 故障
url: 网址, 網址, 链接, 連結, 链接地址, 下载地址, 接口地址, 图片地址, 请求地址, 仓库地址, 项目地址, 访问地址
type: 类型, 類型, 类别, 類別, 种类, 種類, 型号, 型號, 格式, 方式, 等级, 等級, 排名, 签名, 簽名
status: 状态, 狀態
count: 总数, 總數, 人数, 人數, 次数, 次數, 长度, 長度
range: 范围, 範圍, 区间, 區間
rule: 规则, 規則, 策略, 政策, 有效期
is: 是否
average: 平均, 最低, 最高, 示例
gender: 性别, 性別, 年龄, 年齡, 国籍, 國籍, 婚姻
website: 官网, 官網, 营业时间, 營業時間
industry: 行业, 行業
created: 创建, 建立, 更新
price: 价格, 價格, 单价, 單價, 售价, 售價
quantity: 数量, 數量, 库存, 庫存
number: 号, 號, 号码, 號碼, 字號
id: 编号, 編號
date: 日期, 时间, 時間
amount: 金额, 金額
value: 值
description: 描述, 说明, 說明
-: 的, 信息, 資訊, 資料
""",
    cues="""
phone_number: 电话, 電話, 手机, 手機, 致电, 致電
date_of_birth: 生于, 生於, 出生, 出生日期, 生日
national_id: 身份证, 身份證, 身分證
passport_number: 护照, 護照
account_number: 银行卡, 銀行卡, 银行账号, 銀行帳號
health_identifier: 病历号, 病歷號, 医保卡, 健保卡
address: 住在, 家住, 住址, 居住在, 居住于, 现住, 現居
""",
)
